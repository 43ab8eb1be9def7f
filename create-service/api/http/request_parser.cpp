#include "create-service/api/http/request_parser.hpp"

#include <algorithm>
#include <boost/url/parse.hpp>
#include <new>
#include <utility>

#include "common/text.hpp"
#include "create-service/api/http/http_server.hpp"

namespace edgelink {
namespace {

namespace http = boost::beast::http;

constexpr std::size_t kMaxHeaderNames = 100;

// A request that is meant for a proxy has a whole URL as its target.
std::string origin_form(std::string_view target) {
  if (target.starts_with('/')) return std::string(target);
  const auto url = boost::urls::parse_absolute_uri(target);
  if (!url || !url->has_authority()) return std::string(target);
  return (url->encoded_path().empty() ? "/" : "") + std::string(url->encoded_target());
}

}  // namespace

Problem RequestParser::problem_for(ErrorCode error) const {
  if (refusal_) return *refusal_;
  if (error == http::error::header_limit || error == http::error::buffer_overflow) {
    return {431, "the request line and headers are longer than 16384 bytes"};
  }
  return {400, "the request is not valid HTTP/1.1: " + error.message()};
}

Problem RequestParser::body_too_large() const {
  return {413, "body is longer than " + std::to_string(max_body_bytes) + " bytes", "body"};
}

void RequestParser::refuse(Problem problem, ErrorCode& error) {
  refusal_ = std::move(problem);
  error = http::error::bad_value;
}

void RequestParser::on_request_impl(http::verb verb, Text method, Text target, int version,
                                    ErrorCode& /*error*/) {
  head = {.method = method, .path = origin_form(target)};
  is_head_method = verb == http::verb::head;
  version_ = version;
  head_bytes_ = method.size() + target.size() + sizeof("  HTTP/1.1\r\n\r");
}

void RequestParser::on_field_impl(http::field field, Text name, Text value, ErrorCode& error) {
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
void RequestParser::on_header_impl(ErrorCode& error) {
  const auto coding = head.header("transfer-encoding");
  if (coding && (ascii_lower(*coding) != "chunked" || head.header("content-length"))) {
    refuse(bad_field("Transfer-Encoding", "may only be chunked, and without Content-Length"),
           error);
  }
}

std::size_t RequestParser::on_body_impl(Text bytes, ErrorCode& error) {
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

}  // namespace edgelink
