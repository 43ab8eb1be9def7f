#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace edgelink::tune {

struct LoggedRequest {
  std::int64_t time_ms = 0;
  std::string_view client;
  std::string_view code;  // empty unless a well-formed code got a redirect, 404 or 410
  bool exists = true;     // a dead link does too
  std::string_view path;  // as logged
  // Each of these is empty if the log has none.
  std::string_view host;
  std::string_view query;
  std::string_view user_agent;
  std::string_view depends;  // what the answer depends on, such as "query,agent"
};

// Reads NGINX's combined format, with or without further fields at the end of the line.
class AccessLogParser {
 public:
  // `prefix` is the edge's location, "/" or "/r/". Lines in the shipped format do not need it.
  explicit AccessLogParser(std::string prefix) : prefix_(std::move(prefix)) {}

  // Empty if the line is not in that format. The result is valid until the next call.
  std::optional<LoggedRequest> parse(std::string_view line);

 private:
  std::optional<std::int64_t> time_of(std::string_view text);
  std::string_view code_in_request(std::string_view target);

  std::string prefix_;
  std::string last_time_text_;
  std::optional<std::int64_t> last_time_ms_;
  std::string decoded_;
};

}  // namespace edgelink::tune
