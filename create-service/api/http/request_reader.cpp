#include "create-service/api/http/request_reader.hpp"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <cstdint>
#include <limits>
#include <utility>

#include "common/text.hpp"
#include "create-service/api/http/http_text.hpp"

namespace edgelink {
namespace {

namespace http = boost::beast::http;

constexpr std::size_t kMaxHeadBytes = 16 * 1024;

Problem body_too_large(std::size_t max_bytes) {
  return {413, "body is longer than " + std::to_string(max_bytes) + " bytes", "body"};
}

}  // namespace

struct RequestReader::Parser : http::request_parser<http::string_body> {
  std::size_t head_bytes = 0;  // Beast's own limit counts afresh with each piece that it is given
  std::size_t max_body_bytes = 0;
  bool has_failed = false;
};

RequestReader::RequestReader() {
  start_next();
}

RequestReader::~RequestReader() = default;

void RequestReader::start_next() {
  parser_ = std::make_unique<Parser>();
  parser_->header_limit(kMaxHeadBytes);
  // The real limit depends on the route, which depends on the head.
  parser_->body_limit(std::numeric_limits<std::uint64_t>::max());
}

bool RequestReader::has_started() const {
  return parser_->got_some() || !input_.empty();
}

// Stops at the end of the head, and at the end of the body.
void RequestReader::parse() {
  const bool had_head = parser_->is_header_done();
  boost::beast::error_code error;
  std::size_t used = 0;
  while (!error && used < input_.size() && !parser_->is_done() &&
         parser_->is_header_done() == had_head) {
    used += parser_->put(boost::asio::const_buffer(&input_[used], input_.size() - used), error);
  }
  input_.erase(0, used);
  if (!had_head) parser_->head_bytes += used;
  const bool needs_more = error == http::error::need_more;
  const std::size_t held = (had_head ? 0 : parser_->head_bytes) + (needs_more ? input_.size() : 0);
  if ((!error || needs_more) && held <= kMaxHeadBytes) return;

  parser_->has_failed = true;
  if (error == http::error::body_limit) throw body_too_large(parser_->max_body_bytes);
  if (error == http::error::header_limit || held > kMaxHeadBytes) {
    throw Problem(431, "the request line and headers are longer than 16384 bytes");
  }
  throw Problem(400, "the request is not valid HTTP/1.1: " + error.message());
}

std::optional<Request> RequestReader::read_head() {
  // Some clients end a body with a line break that they do not count.
  if (!parser_->got_some()) input_.erase(0, input_.find_first_not_of("\r\n"));
  parse();
  if (!parser_->is_header_done()) return std::nullopt;

  const auto& head = parser_->get();
  parser_->has_failed = true;  // until every check below has passed
  Request request{.method = head.method_string(), .path = std::string(origin_form(head.target()))};
  for (const auto& field : head) {
    add_request_header(request, field.name_string(), field.value());
  }
  // A proxy in front might find the body's end elsewhere.
  if (const auto coding = request.header("transfer-encoding");
      coding && (ascii_lower(*coding) != "chunked" || request.header("content-length"))) {
    throw bad_field("Transfer-Encoding", "may only be chunked, and without Content-Length");
  }
  parser_->has_failed = false;
  return request;
}

std::optional<std::string> RequestReader::read_body(std::size_t max_bytes) {
  if (parser_->max_body_bytes == 0) {
    if (body_bytes().value_or(0) > max_bytes) throw body_too_large(max_bytes);
    parser_->max_body_bytes = max_bytes;
    parser_->body_limit(max_bytes);
  }
  parse();
  if (!parser_->is_done()) return std::nullopt;
  return std::move(parser_->get().body());
}

std::optional<std::size_t> RequestReader::body_bytes() const {
  if (parser_->chunked()) return std::nullopt;
  return parser_->content_length().value_or(0);
}

bool RequestReader::expects_continue() const {
  return parser_->get().version() == 11 &&
         boost::beast::iequals(parser_->get()[http::field::expect], "100-continue");
}

bool RequestReader::is_head_method() const {
  return parser_->get().method() == http::verb::head;
}

bool RequestReader::can_keep_alive() {
  if (parser_->has_failed || !parser_->is_header_done() || !parser_->keep_alive()) return false;
  if (const auto bytes = body_bytes(); bytes && *bytes <= input_.size()) parse();
  return parser_->is_done();
}

std::string_view reason_phrase(int status) {
  return http::obsolete_reason(static_cast<http::status>(status));
}

}  // namespace edgelink
