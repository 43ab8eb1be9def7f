#include "create-service/api/http/http_text.hpp"

#include <algorithm>
#include <array>
#include <ctime>

#include "common/text.hpp"
#include "create-service/api/http/request_reader.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kMaxHeaderNames = 100;

std::string_view http_date() {
  thread_local std::time_t written_at = 0;
  thread_local std::array<char, 32> text{};
  if (const std::time_t now = std::time(nullptr); now != written_at) {
    std::tm parts{};
    std::strftime(text.data(), text.size(), "%a, %d %b %Y %H:%M:%S GMT", gmtime_r(&now, &parts));
    written_at = now;
  }
  return text.data();
}

// No value can end its line early.
void append_header(std::string& out, std::string_view name, std::string_view value) {
  out.append(name).append(": ").append(value);
  std::replace_if(
      out.end() - static_cast<std::ptrdiff_t>(value.size()), out.end(),
      [](char c) { return c == '\r' || c == '\n' || c == '\0'; }, ' ');
  out += "\r\n";
}

}  // namespace

ListenAddress listen_address(const Settings& settings) {
  const std::string_view text = settings.text("listen");
  const std::size_t colon = text.rfind(':');
  const auto port = parse_number<std::uint16_t>(text.substr(colon + 1));
  if (colon == std::string_view::npos || colon == 0 || !port) {
    settings.refuse("listen", "must be a host and a port, such as 127.0.0.1:8081 or [::]:8081");
  }
  return {std::string(trimmed(text.substr(0, colon), "[]")), *port};
}

std::string_view origin_form(std::string_view target) {
  if (!target.starts_with("http://") && !target.starts_with("https://")) return target;
  const std::size_t path = target.find('/', target.find("//") + 2);
  return path == std::string_view::npos ? "/" : target.substr(path);
}

void add_request_header(Request& request, std::string_view name, std::string_view value) {
  std::string lower = ascii_lower(name);
  for (auto& [known, values] : request.headers) {
    if (known != lower) continue;
    values.append(", ").append(value);
    return;
  }
  if (request.headers.size() == kMaxHeaderNames) {
    throw Problem(431, "the request has more than 100 headers");
  }
  request.headers.emplace_back(std::move(lower), value);
}

std::string response_bytes(const Response& response, bool keep_alive, bool with_body) {
  constexpr std::size_t kUsualHeadBytes = 512;
  const bool has_content = response.status != 204 && response.status != 304;
  std::string out;
  out.reserve(kUsualHeadBytes + response.body.size());
  out.append("HTTP/1.1 ").append(std::to_string(response.status)).append(" ");
  out.append(reason_phrase(response.status)).append("\r\n");
  append_header(out, "Date", http_date());
  append_header(out, "Connection", keep_alive ? "keep-alive" : "close");
  if (!response.content_type.empty()) append_header(out, "Content-Type", response.content_type);
  if (has_content) append_header(out, "Content-Length", std::to_string(response.body.size()));
  for (const auto& [name, value] : response.headers) {
    append_header(out, name, value);
  }
  out += "\r\n";
  if (has_content && with_body) out += response.body;
  return out;
}

}  // namespace edgelink
