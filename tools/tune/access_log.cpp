#include "tools/tune/access_log.hpp"

#include <cctz/time_zone.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/url/grammar/parse.hpp>
#include <boost/url/rfc/uri_rule.hpp>

#include "common/code.hpp"
#include "common/link_key.hpp"
#include "common/link_record.hpp"
#include "common/text.hpp"
#include "create-service/base/time.hpp"
#include "create-service/base/words.hpp"

namespace edgelink::tune {
namespace {

// What follows the opening quote, up to the closing one. Apache, and NGINX with escape=json, put a
// backslash before a quote within.
std::optional<std::string_view> take_quoted(std::string_view& text) {
  text = trimmed(text);
  if (!text.starts_with('"')) return std::nullopt;
  for (std::size_t end = 0; (end = text.find('"', end + 1)) != std::string_view::npos;) {
    const std::size_t backslashes = end - 1 - text.find_last_not_of('\\', end - 1);
    if (backslashes % 2 != 0) continue;
    const std::string_view quoted = text.substr(1, end - 1);
    text.remove_prefix(end + 1);
    return quoted;
  }
  return std::nullopt;
}

// "25/Dec/2030:03:31:16 +0100", or RFC 3339.
std::optional<Time> logged_time(const std::string& text) {
  Time time;
  const bool is_local = cctz::parse("%d/%b/%E4Y:%H:%M:%S %z", text, cctz::utc_time_zone(), &time);
  return is_local && fits_rfc3339(time) ? time : parse_rfc3339(text);
}

// Undoes percent-encoding and the log's own \xHH, in `buffer` if there is any to undo.
std::string_view unescaped(std::string_view text, std::string& buffer) {
  if (std::none_of(text.begin(), text.end(), [](char c) { return c == '%' || c == '\\'; })) {
    return text;
  }
  buffer = text;
  boost::replace_all(buffer, "\\x", "%");
  return buffer = percent_decoded(buffer);
}

// The shipped format's additions to the combined one; the named ones may be missing:
// $edgelink_source "$edgelink_code" $request_time $msec host=$host depends=... state=...
// Returns the code, or nothing if these are not the fields that follow.
std::optional<std::string_view> read_edge_fields(std::string_view text, LoggedRequest& request) {
  const std::string_view source = take_word(text);
  if (!is_one_of(source, "shm stale redis replica primary filter none -")) return std::nullopt;
  const auto code = take_quoted(text);
  take_word(text);  // $request_time
  std::string_view fraction = take_word(text);
  const auto seconds = parse_number<std::uint32_t>(take_until(fraction, '.'));
  const auto milliseconds = parse_number<std::uint16_t>(fraction);
  if (!code || !seconds || !milliseconds || fraction.size() != 3) return code;
  request.time_ms = std::int64_t{*seconds} * 1000 + *milliseconds;
  // An unknown code may have been redirected, to its domain's not_found_url.
  if (source == "filter") request.exists = false;
  for (std::string_view value; !(value = take_word(text)).empty();) {
    const std::string_view name = take_until(value, '=');
    if (name == "host") request.host = value.substr(0, kMaxDomainBytes);
    if (name == "depends") request.depends = value;
    if (name == "state" && (value == "unknown" || value == "scheduled")) request.exists = false;
  }
  return code;
}

}  // namespace

std::optional<LoggedRequest> AccessLogParser::parse(std::string_view line) {
  LoggedRequest request{.client = take_word(line)};
  take_until(line, '[');
  const auto time_ms = time_of(take_until(line, ']'));
  auto request_line = take_quoted(line);
  const auto status = parse_number<int>(take_word(line));
  if (!time_ms || !request_line || !status || *status < 0 || *status > 999) return std::nullopt;
  if (take_word(line).empty()) return std::nullopt;  // the size: the status may have been cut short
  request.time_ms = *time_ms;
  request.exists = *status != 404;

  const auto user_agent = take_quoted(line) ? take_quoted(line) : std::nullopt;
  request.user_agent = user_agent.value_or("");
  const auto edges_code = user_agent ? read_edge_fields(line, request) : std::nullopt;

  const std::string_view method = take_word(*request_line);
  const bool is_answer = is_redirect_status(*status) || *status == 404 || *status == 410;
  if ((method != "GET" && method != "HEAD") || !is_answer) return request;

  request.query = take_word(*request_line);
  request.path = take_until(request.query, '?');
  // "-" is how NGINX logs an empty variable, and also a code.
  if (edges_code == "-" && !request.path.ends_with("/-")) return request;
  const auto code = edges_code ? unescaped(*edges_code, decoded_) : code_in_request(request.path);
  if (is_code(code)) request.code = code;
  return request;
}

std::optional<std::int64_t> AccessLogParser::time_of(std::string_view text) {
  if (text != last_time_text_) {
    last_time_text_ = text;
    const std::optional<Time> time = logged_time(last_time_text_);
    last_time_ms_ = time ? std::optional(unix_ms(*time)) : std::nullopt;
  }
  return last_time_ms_;
}

std::string_view AccessLogParser::code_in_request(std::string_view target) {
  // A logged path may hold bytes that no URL can, so only the start has to parse.
  if (const char* at = target.data(); !target.starts_with('/')) {
    const auto url = boost::urls::grammar::parse(at, at + target.size(), boost::urls::uri_rule);
    if (url) target.remove_prefix(url->encoded_origin().size());
  }
  while (target.starts_with("//")) {
    target.remove_prefix(1);
  }
  const std::string_view path = unescaped(target, decoded_);
  if (!path.starts_with(prefix_)) return {};
  return code_in_path(path.substr(prefix_.size())).value_or(RequestedCode()).code;
}

}  // namespace edgelink::tune
