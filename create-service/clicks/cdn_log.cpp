#include "create-service/clicks/cdn_log.hpp"

#include <fmt/format.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <array>
#include <utility>

#include "common/link_record.hpp"
#include "common/text.hpp"
#include "common/utf8.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/problem.hpp"

namespace edgelink {
namespace {

// How one CDN names the fields. Where it has several names, commas part them, the preferred first.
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
  // Not a name: the lower-case values of `cache` with which a request cannot have reached an edge.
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

// A line's names and values, in whatever format it came.
using LineField = std::pair<std::string_view, std::string_view>;
using LineFields = std::vector<LineField>;

std::optional<std::string_view> any_field(const LineFields& fields, std::string_view names) {
  while (!names.empty()) {
    const auto field = std::ranges::find(fields, take_until(names, ','), &LineField::first);
    if (field != fields.end()) return field->second == "-" ? "" : trimmed(field->second);
  }
  return std::nullopt;
}

std::string_view required_field(const LineFields& fields, std::string_view names) {
  if (const auto value = any_field(fields, names)) return *value;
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

Time logged_time(const LineFields& fields, const LogDialect& dialect) {
  std::string text(required_field(fields, dialect.time));
  auto time = parse_log_time(text);
  if (const auto date = any_field(fields, "date"); date && !time) {
    text = fmt::format("{} {}", *date, text);
    time = parse_log_time(text + "Z");
  }
  if (!time || *time < Time()) {
    throw UnreadableLine(
        fmt::format("has the time '{:.60}', which is neither RFC 3339 nor Unix time", text));
  }
  if (*time > current_time() + std::chrono::days(1)) throw UnreadableLine("is dated in the future");
  return *time;
}

std::string skip_reason(const LineFields& fields, const LogDialect& dialect) {
  const std::string_view cache = required_field(fields, dialect.cache);
  const std::string_view method = required_field(fields, dialect.method);
  const std::string_view status_text = required_field(fields, dialect.status);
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

LoggedRequest logged_request(std::string_view line, const LineFields& fields,
                             const LogDialect& dialect) {
  const auto unescaped = [&](std::string_view value) {
    return dialect.escapes_values ? percent_decoded(value) : std::string(value);
  };
  const auto optional = [&](std::string_view names) {
    return unescaped(any_field(fields, names).value_or(""));
  };
  std::string_view target = required_field(fields, dialect.path);
  std::string host = ascii_lower(optional(dialect.host));
  if (!host.ends_with(']')) host.resize(std::min(host.size(), host.rfind(':')));
  if (host.ends_with('.')) host.pop_back();
  return {.time = logged_time(fields, dialect),
          .skip_reason = skip_reason(fields, dialect),
          .host = host,
          .path = percent_decoded(unescaped(take_until(target, '?'))),
          .user_agent = optional(dialect.user_agent),
          .referer = optional(dialect.referer),
          .country = optional(dialect.country),
          .id = optional(dialect.id),
          .line = trimmed(line)};
}

// Loggers copy a visitor's headers byte for byte, but JSON takes only UTF-8. Bad bytes become
// U+FFFD, which is not ASCII either, so the agent is classified as an edge would classify it.
Json parse_json_object(std::string_view line) try {
  if (is_utf8(line)) return parse_json(line);
  std::string mended;
  return parse_json(icu::UnicodeString::fromUTF8(line).toUTF8String(mended));
} catch (const Problem&) {
  throw UnreadableLine("is not one whole JSON object; each request takes one line");
}

std::optional<LoggedRequest> parse_json_line(std::string_view line) {
  Json object = parse_json_object(line);
  LineFields fields;
  fields.reserve(object.size());
  for (auto& [name, value] : object.get_ref<Json::object_t&>()) {
    if (!value.is_string()) value = value.is_null() ? "" : json_text(value);
    fields.emplace_back(name, value.get_ref<const std::string&>());
  }
  for (const LogDialect* dialect : {&kCloudflareLog, &kCloudFrontLog, &kVarnishLog}) {
    if (any_field(fields, dialect->cache)) return logged_request(line, fields, *dialect);
  }
  // Cloudflare tests a new destination with {"content":"tests"}.
  if (object.contains("content")) return std::nullopt;
  throw UnreadableLine(
      "does not say whether it was a cache hit: it needs the field CacheCacheStatus (Cloudflare), "
      "x-edge-result-type (CloudFront) or cache (Varnish, Fastly)");
}

LineFields split_fields(std::string_view line, char separator, const auto& columns) {
  LineFields fields;
  for (const std::string_view column : columns) {
    fields.emplace_back(column, take_until(line, separator));
  }
  return fields;
}

LoggedRequest parse_bunny_line(std::string_view line) {
  const auto count = static_cast<std::size_t>(std::ranges::count(line, '|')) + 1;
  if (count != kBunnyColumns.size() && count != kExtendedBunnyFields) {
    throw UnreadableLine(
        fmt::format("has {} fields between bars, but Bunny's lines have 12 or 15", count));
  }
  LineFields fields = split_fields(line, '|', kBunnyColumns);
  std::string_view url = required_field(fields, "url");
  take_until(url, '/');
  take_until(url, '/');
  const std::string_view host = url.substr(0, url.find('/'));
  // Bunny logs no method.
  fields.insert(fields.end(),
                {{"method", "GET"}, {"host", host}, {"path", url.substr(host.size())}});
  return logged_request(line, fields, kVarnishLog);
}

LoggedRequest parse_tabbed_line(std::string_view line, const std::vector<std::string>& columns) {
  const auto count = static_cast<std::size_t>(std::ranges::count(line, '\t')) + 1;
  if (count != columns.size() && (count != columns.size() + 1 || !line.ends_with('\t'))) {
    throw UnreadableLine(fmt::format("has {} tab-separated fields, but the heading names {}", count,
                                     columns.size()));
  }
  return logged_request(line, split_fields(line, '\t', columns), kCloudFrontLog);
}

std::vector<std::string> columns_named(std::string_view heading) {
  std::vector<std::string> columns;
  while (!trimmed(heading).empty()) {
    columns.emplace_back(take_word(heading));
  }
  return columns;
}

}  // namespace

std::optional<LoggedRequest> CdnLogParser::parse(std::string_view line) {
  constexpr std::string_view kHeading = "#Fields:";
  if (trimmed(line).empty()) return std::nullopt;
  if (line.starts_with(kHeading)) columns_ = columns_named(line.substr(kHeading.size()));
  if (line.starts_with('#')) return std::nullopt;

  // Fastly puts a syslog prefix, "<134>...", before each line unless it is told not to.
  const std::size_t start = line.starts_with('<') ? line.find('{') : line.find_first_not_of(" \t");
  if (start != std::string_view::npos && line[start] == '{') {
    return parse_json_line(line.substr(start));
  }
  if (line.find("\tcs-uri-stem\t") != std::string_view::npos && columns_.empty()) {
    columns_ = columns_named(line);
    return std::nullopt;
  }
  if (!columns_.empty()) return parse_tabbed_line(line, columns_);
  if (line.find('|') != std::string_view::npos) return parse_bunny_line(trimmed(line));
  throw UnreadableLine(
      "is not a JSON object or one of Bunny's lines, and no CloudFront #Fields heading came before "
      "it");
}

}  // namespace edgelink
