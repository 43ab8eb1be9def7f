#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/base/time.hpp"

namespace edgelink {

// One line of a CDN's log.
struct LoggedRequest {
  Time time;
  // Why it is not a GET that was redirected from the cache, such as "status 404"; else empty.
  std::string skip_reason;
  std::string host;  // in lower case, without a port; empty if the log has none
  std::string path;  // percent-decoded, without the query
  std::string user_agent;
  std::string referer;
  std::string country;
  std::string id;         // the CDN's own; empty if the log has none
  std::string_view line;  // what was parsed, without any prefix or padding
};

// The message continues "line 7 ...".
class UnreadableLine : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Reads one file's lines in order, each in any of the formats in docs/guides/cdn-logs.md.
class CdnLogParser {
 public:
  // Empty for a blank line, a comment, a heading or a sender's test. Throws UnreadableLine.
  std::optional<LoggedRequest> parse(std::string_view line);

 private:
  std::vector<std::string> columns_;  // of tab-separated lines
};

}  // namespace edgelink
