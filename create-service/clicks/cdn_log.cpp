#include "create-service/clicks/cdn_log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>

#include "common/link_record.hpp"
#include "common/text.hpp"
#include "common/utf8.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/problem.hpp"

namespace edgelink {
namespace {

// Each member but the last two lists a field's names, the preferred first, with commas between.
struct LogDialect {
  std::string_view cache;
  std::string_view time;
  std::string_view method;
  std::string_view status;
  std::string_view path;
  std::string_view host;
  std::string_view user_agent;
  std::string_view referer;
  std::string_view country;
  std::string_view id;
  // The lower-case values of `cache` with which a request cannot have reached an edge.
  std::string_view hits;
  bool escapes_values = false;
};

// "updating" and "revalidated" are no hits here, because an edge may have counted the request.
constexpr LogDialect kCloudflareLog{.cache = "CacheCacheStatus",
                                    .time = "EdgeStartTimestamp,EdgeEndTimestamp",
                                    .method = "ClientRequestMethod",
                                    .status = "EdgeResponseStatus",
                                    .path = "ClientRequestURI,ClientRequestPath",
                                    .host = "ClientRequestHost",
                                    .user_agent = "ClientRequestUserAgent",
                                    .referer = "ClientRequestReferer",
                                    .country = "ClientCountry",
                                    .id = "RayID",
                                    .hits = "hit,stream_hit,stale"};

// Nor is "RefreshHit", for which CloudFront has asked an edge.
constexpr LogDialect kCloudFrontLog{.cache = "x-edge-response-result-type,x-edge-result-type",
                                    .time = "timestamp(ms),timestamp,time",
                                    .method = "cs-method",
                                    .status = "sc-status",
                                    .path = "cs-uri-stem",
                                    .host = "x-host-header",
                                    .user_agent = "cs(User-Agent)",
                                    .referer = "cs(Referer)",
                                    .country = "c-country",
                                    .id = "x-edge-request-id",
                                    .hits = "hit,originshieldhit",
                                    .escapes_values = true};

constexpr LogDialect kVarnishLog{.cache = "cache",
                                 .time = "time",
                                 .method = "method",
                                 .status = "status",
                                 .path = "path",
                                 .host = "host",
                                 .user_agent = "user_agent",
                                 .referer = "referer",
                                 .country = "country",
                                 .id = "id",
                                 .hits =
                                     "hit,hit-cluster,hit-wait,hit-cluster-wait,hit-stale,"
                                     "hit-stale-cluster,hit-stale-wait,hit-stale-cluster-wait"};

// Bunny's lines have no heading. Its extended logs add three more fields.
constexpr std::array<std::string_view, 12> kBunnyColumns{
    "cache",   "status", "time",     "bytes",      "zone", "address",
    "referer", "url",    "location", "user_agent", "id",   "country"};
constexpr std::size_t kExtendedBunnyFields = kBunnyColumns.size() + 3;

// A line's value for one name, if it has that field.
using LogFieldLookup = std::function<std::optional<std::string>(std::string_view)>;

std::optional<std::string> any_field(const LogFieldLookup& lookup, std::string_view names) {
  while (!names.empty()) {
    if (auto value = lookup(take_until(names, ','))) return value == "-" ? "" : value;
  }
  return std::nullopt;
}

std::string required_field(const LogFieldLookup& lookup, std::string_view names) {
  if (const auto value = any_field(lookup, names)) return std::string(trimmed(*value));
  throw UnreadableLine(fmt::format("has no field {}", take_until(names, ',')));
}

bool is_listed(std::string_view value, std::string_view list) {
  while (!list.empty()) {
    if (take_until(list, ',') == value) return true;
  }
  return false;
}

// RFC 3339, or Unix time in seconds, milliseconds, microseconds or nanoseconds. No two of those
// look alike between the years 2001 and 2286.
std::optional<Time> parse_log_time(std::string_view text) {
  if (text.size() >= 20 && text[4] == '-') {
    // As strftime writes it, too: "2030-01-31 12:00:00+0100".
    std::string strict(text);
    strict[10] = strict[10] == ' ' ? 'T' : strict[10];
    if (strict.find_last_of("+-") == strict.size() - 5) strict.insert(strict.size() - 2, ":");
    return parse_rfc3339(strict);
  }
  const std::string_view whole = take_until(text, '.');
  if (whole.size() < 10 || whole.size() % 3 != 1 || !parse_number<std::uint64_t>(whole) ||
      text.find_first_not_of("0123456789") != std::string_view::npos) {
    return std::nullopt;
  }
  return Time(std::chrono::seconds(*parse_number<std::int64_t>(whole.substr(0, 10))));
}

Time logged_time(const LogFieldLookup& lookup, const LogDialect& dialect) {
  const std::string text = required_field(lookup, dialect.time);
  auto time = parse_log_time(text);
  const auto date = time ? std::nullopt : lookup("date");
  if (date) time = parse_rfc3339(*date + "T" + text + "Z");
  if (!time || *time < Time()) {
    throw UnreadableLine(
        fmt::format("has the time '{:.60}', which is neither RFC 3339 nor Unix time",
                    date ? *date + " " + text : text));
  }
  if (*time > current_time() + std::chrono::days(1)) throw UnreadableLine("is dated in the future");
  return *time;
}

std::string skip_reason(const LogFieldLookup& lookup, const LogDialect& dialect) {
  const std::string cache = required_field(lookup, dialect.cache);
  const std::string method = required_field(lookup, dialect.method);
  const std::string status_text = required_field(lookup, dialect.status);
  const auto status = parse_number<int>(status_text);
  // A visitor who left before the answer has none.
  if (!status && !status_text.empty()) {
    throw UnreadableLine(fmt::format("has the status '{:.60}', which is no number", status_text));
  }
  if (!is_listed(ascii_lower(cache), dialect.hits)) {
    return fmt::format("cache status '{:.30}'", cache);
  }
  if (ascii_lower(method) != "get") return fmt::format("method '{:.30}'", method);
  if (!is_redirect_status(status.value_or(0))) return fmt::format("status {}", status.value_or(0));
  return {};
}

LoggedRequest logged_request(std::string_view line, const LogFieldLookup& lookup,
                             const LogDialect& dialect) {
  const auto unescaped = [&](const std::string& value) {
    return dialect.escapes_values ? percent_decoded(value) : value;
  };
  const auto optional = [&](std::string_view names) {
    return unescaped(std::string(trimmed(any_field(lookup, names).value_or(""))));
  };
  const std::string target = required_field(lookup, dialect.path);
  std::string host = ascii_lower(optional(dialect.host));
  if (!host.ends_with(']')) host.resize(std::min(host.size(), host.rfind(':')));
  if (host.ends_with('.')) host.pop_back();
  return {.time = logged_time(lookup, dialect),
          .skip_reason = skip_reason(lookup, dialect),
          .host = host,
          .path = percent_decoded(unescaped(target.substr(0, target.find('?')))),
          .user_agent = optional(dialect.user_agent),
          .referer = optional(dialect.referer),
          .country = optional(dialect.country),
          .id = optional(dialect.id),
          .line = trimmed(line)};
}

// Loggers copy a visitor's headers byte for byte, and JSON takes only UTF-8. The stand-in is not
// ASCII either, so that an agent is classified as an edge would.
std::string with_bad_bytes_replaced(std::string_view line) {
  std::string text;
  std::size_t copied = 0;
  for (std::size_t i = 0; i < line.size();) {
    const std::size_t length = utf8_sequence_length(line.substr(i));
    if (length == 0) {
      text.append(line.substr(copied, i - copied)).append("\uFFFD");
      copied = i + 1;
    }
    i += std::max<std::size_t>(length, 1);
  }
  text.append(line.substr(copied));
  return text;
}

std::optional<LoggedRequest> parse_json_line(std::string_view line) {
  Json object;
  try {
    object = parse_json(with_bad_bytes_replaced(line));
  } catch (const Problem&) {
    throw UnreadableLine("is not one whole JSON object; each request takes one line");
  }
  const LogFieldLookup lookup = [&](std::string_view name) -> std::optional<std::string> {
    const auto member = object.find(name);
    if (member == object.end()) return std::nullopt;
    if (member->is_null()) return "";
    return member->is_string() ? member->get<std::string>() : json_text(*member);
  };
  for (const LogDialect* dialect : {&kCloudflareLog, &kCloudFrontLog, &kVarnishLog}) {
    if (any_field(lookup, dialect->cache)) return logged_request(line, lookup, *dialect);
  }
  // Cloudflare tests a new destination with {"content":"tests"}.
  if (object.contains("content")) return std::nullopt;
  throw UnreadableLine(
      "does not say whether it was a cache hit: it needs the field CacheCacheStatus (Cloudflare), "
      "x-edge-result-type (CloudFront) or cache (Varnish, Fastly)");
}

std::vector<std::string_view> fields_of(std::string_view line, char separator) {
  std::vector<std::string_view> values(
      static_cast<std::size_t>(std::ranges::count(line, separator)) + 1);
  for (std::string_view& value : values) {
    value = take_until(line, separator);
  }
  return values;
}

LoggedRequest parse_bunny_line(std::string_view line) {
  const std::vector<std::string_view> values = fields_of(line, '|');
  if (values.size() != kBunnyColumns.size() && values.size() != kExtendedBunnyFields) {
    throw UnreadableLine(
        fmt::format("has {} fields between bars, but Bunny's lines have 12 or 15", values.size()));
  }
  const auto value_of = [&](std::string_view name) {
    return values.at(
        static_cast<std::size_t>(std::ranges::find(kBunnyColumns, name) - kBunnyColumns.begin()));
  };
  std::string_view path = value_of("url");
  take_until(path, '/');
  take_until(path, '/');
  const std::string_view host = take_until(path, '/');
  const LogFieldLookup lookup = [&](std::string_view name) -> std::optional<std::string> {
    if (name == "method") return "GET";  // Bunny does not log it
    if (name == "host") return std::string(host);
    if (name == "path") return "/" + std::string(path);
    if (name == "date") return std::nullopt;
    return std::string(value_of(name));
  };
  return logged_request(line, lookup, kVarnishLog);
}

LoggedRequest parse_tabbed_line(std::string_view line, const std::vector<std::string>& columns) {
  std::vector<std::string_view> values = fields_of(line, '\t');
  if (values.size() == columns.size() + 1 && line.ends_with('\t')) values.pop_back();
  if (values.size() != columns.size()) {
    throw UnreadableLine(fmt::format("has {} tab-separated fields, but the heading names {}",
                                     values.size(), columns.size()));
  }
  const LogFieldLookup lookup = [&](std::string_view name) -> std::optional<std::string> {
    const auto column = std::find(columns.begin(), columns.end(), name);
    if (column == columns.end()) return std::nullopt;
    return std::string(values[static_cast<std::size_t>(column - columns.begin())]);
  };
  return logged_request(line, lookup, kCloudFrontLog);
}

}  // namespace

std::optional<LoggedRequest> CdnLogParser::parse(std::string_view line) {
  constexpr std::string_view kHeading = "#Fields:";
  if (trimmed(line).empty()) return std::nullopt;
  if (line.starts_with(kHeading)) take_heading(line.substr(kHeading.size()));
  if (line.starts_with('#')) return std::nullopt;

  // Fastly puts a syslog prefix, "<134>...", before each line unless it is told not to.
  const std::size_t start = line.starts_with('<') ? line.find('{') : line.find_first_not_of(" \t");
  if (start != std::string_view::npos && line[start] == '{') {
    return parse_json_line(line.substr(start));
  }
  if (line.find("\tcs-uri-stem\t") != std::string_view::npos && columns_.empty()) {
    take_heading(line);
    return std::nullopt;
  }
  if (!columns_.empty()) return parse_tabbed_line(line, columns_);
  if (line.find('|') != std::string_view::npos) return parse_bunny_line(trimmed(line));
  throw UnreadableLine(
      "is not a JSON object or one of Bunny's lines, and no CloudFront #Fields heading came before "
      "it");
}

void CdnLogParser::take_heading(std::string_view names) {
  std::string spaced(names);
  std::replace(spaced.begin(), spaced.end(), '\t', ' ');
  columns_.clear();
  for (std::string_view rest = spaced; !rest.empty();) {
    const std::string_view name = take_until(rest, ' ');
    if (!name.empty()) columns_.emplace_back(name);
  }
}

}  // namespace edgelink
