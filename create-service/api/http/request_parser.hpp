#pragma once

#include <boost/beast/http/basic_parser.hpp>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>

#include "create-service/api/request.hpp"

namespace edgelink {

constexpr std::size_t kMaxHeadBytes = 16 * 1024;

// Beast's parser, filling in a Request. Beast's own message type would not do: it reserves the
// whole Content-Length before a byte has arrived, and its limit on the head starts afresh with each
// read.
class RequestParser final : public boost::beast::http::basic_parser<true> {
 public:
  using ErrorCode = boost::beast::error_code;

  RequestParser() {
    header_limit(kMaxHeadBytes);
    body_limit(std::numeric_limits<std::uint64_t>::max());
  }

  // What to tell the client about an error that a read ended with.
  Problem problem_for(ErrorCode error) const;
  Problem body_too_large() const;

  Request head;  // see HttpHandler for what it holds
  std::string body;
  std::size_t max_body_bytes = kMaxHeadBytes;  // until the route, which knows the limit, is known
  // Told the size that the body is about to have. It may throw a Problem to refuse it.
  std::function<void(std::size_t)> on_growth = [](std::size_t) {};
  bool is_head_method = false;
  bool expects_continue = false;

 private:
  using Text = boost::beast::string_view;

  void on_request_impl(boost::beast::http::verb verb, Text method, Text target, int version,
                       ErrorCode& error) override;
  void on_field_impl(boost::beast::http::field field, Text name, Text value,
                     ErrorCode& error) override;
  void on_header_impl(ErrorCode& error) override;
  std::size_t on_body_impl(Text bytes, ErrorCode& error) override;
  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, Text bytes, ErrorCode& error) override {
    return on_body_impl(bytes, error);
  }
  void on_response_impl(int, Text, int, ErrorCode&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, ErrorCode&) override {}
  void on_chunk_header_impl(std::uint64_t, Text, ErrorCode&) override {}
  void on_finish_impl(ErrorCode&) override {}

  // Stops the read, which then ends with an error that stands for `problem`.
  void refuse(Problem problem, ErrorCode& error);

  int version_ = 0;
  std::size_t head_bytes_ = 0;
  std::optional<Problem> refusal_;
};

}  // namespace edgelink
