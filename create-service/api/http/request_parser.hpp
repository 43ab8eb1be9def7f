#pragma once

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/url/parse.hpp>
#include <limits>
#include <optional>

#include "common/text.hpp"
#include "create-service/api/http/http_server.hpp"

namespace edgelink {

namespace http = boost::beast::http;

constexpr std::size_t kMaxHeadBytes = 16 * 1024;
constexpr std::size_t kMaxHeaderNames = 100;

// Beast's parser, filling in a Request. Beast's own message type would not do: it reserves the
// whole Content-Length before a byte has arrived, and its limit on the head starts afresh with each
// read.
class RequestParser final : public http::basic_parser<true> {
 public:
  using ErrorCode = boost::beast::error_code;

  RequestParser() {
    header_limit(kMaxHeadBytes);
    body_limit(std::numeric_limits<std::uint64_t>::max());
  }

  // What to tell the client about an error that a read ended with.
  Problem problem_for(ErrorCode error) const {
    if (refusal_) return *refusal_;
    if (error == http::error::header_limit || error == http::error::buffer_overflow) {
      return {431, "the request line and headers are longer than 16384 bytes"};
    }
    return {400, "the request is not valid HTTP/1.1: " + error.message()};
  }

  Problem body_too_large() const {
    return {413, "body is longer than " + std::to_string(max_body_bytes) + " bytes", "body"};
  }

  Request head;  // see HttpHandler for what it holds
  std::string body;
  std::size_t max_body_bytes = kMaxHeadBytes;  // until the route sets its own limit
  // Told the size that the body is about to have. It may throw a Problem to refuse it.
  std::function<void(std::size_t)> on_growth = [](std::size_t) {};
  bool is_head_method = false;
  bool expects_continue = false;

 private:
  using Text = boost::beast::string_view;

  // A request that is meant for a proxy has a whole URL as its target.
  static std::string origin_form(std::string_view target) {
    if (target.starts_with('/')) return std::string(target);
    const auto url = boost::urls::parse_absolute_uri(target);
    if (!url || !url->has_authority()) return std::string(target);
    return (url->encoded_path().empty() ? "/" : "") + std::string(url->encoded_target());
  }

  void on_request_impl(http::verb verb, Text method, Text target, int version,
                       ErrorCode& /*error*/) override {
    head = {.method = method, .path = origin_form(target)};
    is_head_method = verb == http::verb::head;
    version_ = version;
    head_bytes_ = method.size() + target.size() + sizeof("  HTTP/1.1\r\n\r");
  }

  void on_field_impl(http::field field, Text name, Text value, ErrorCode& error) override {
    if (is_header_done()) return;  // a trailer
    head_bytes_ += name.size() + value.size() + sizeof(": \r");
    if (head_bytes_ > kMaxHeadBytes) return refuse(problem_for(http::error::header_limit), error);
    if (field == http::field::expect) {
      expects_continue = version_ == 11 && ascii_lower(value) == "100-continue";
    }
    std::string lower = ascii_lower(name);
    const auto known = std::ranges::find(head.headers, lower, &Headers::value_type::first);
    if (known != head.headers.end()) {
      known->second.append(", ").append(value);
    } else if (head.headers.size() < kMaxHeaderNames) {
      head.headers.emplace_back(std::move(lower), value);
    } else {
      refuse(Problem(431, "the request has more than 100 headers"), error);
    }
  }

  // If a proxy in front and we disagreed on where a body ends, a second request could hide in it.
  void on_header_impl(ErrorCode& error) override {
    const auto coding = head.header("transfer-encoding");
    if (coding && (ascii_lower(*coding) != "chunked" || head.header("content-length"))) {
      refuse(bad_field("Transfer-Encoding", "may only be chunked, and without Content-Length"),
             error);
    }
  }

  std::size_t on_body_impl(Text bytes, ErrorCode& error) override {
    try {
      if (body.size() + bytes.size() > max_body_bytes) throw body_too_large();
      on_growth(body.size() + bytes.size());
      body.append(bytes);
      return bytes.size();
    } catch (const Problem& problem) {
      refuse(problem, error);
    } catch (const std::bad_alloc&) {
      memory_failures.add();
      refuse(out_of_memory(), error);
    }
    return 0;
  }

  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, Text bytes, ErrorCode& error) override {
    return on_body_impl(bytes, error);
  }
  void on_response_impl(int, Text, int, ErrorCode&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, ErrorCode&) override {}
  void on_chunk_header_impl(std::uint64_t, Text, ErrorCode&) override {}
  void on_finish_impl(ErrorCode&) override {}

  // Stops the read, which then ends with an error that stands for `problem`.
  void refuse(Problem problem, ErrorCode& error) {
    refusal_ = std::move(problem);
    error = http::error::bad_value;
  }

  int version_ = 0;
  std::size_t head_bytes_ = 0;
  std::optional<Problem> refusal_;
};

}  // namespace edgelink
