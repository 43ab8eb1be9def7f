#include "create-service/base/time.hpp"

#include <cctz/time_zone.h>

#include <algorithm>
#include <array>
#include <utility>

#include "common/text.hpp"

namespace edgelink {
namespace {

namespace chrono = std::chrono;

constexpr std::string_view kDecimalDigits = "0123456789";
constexpr std::array<std::pair<std::string_view, Duration>, 5> kDurationUnits{{
    {"d", chrono::days(1)},
    {"h", chrono::hours(1)},
    {"m", chrono::minutes(1)},
    {"s", chrono::seconds(1)},
    {"ms", Duration(1)},
}};

// In `shape`, '0' stands for any digit.
bool has_shape(std::string_view text, std::string_view shape) {
  return std::equal(text.begin(), text.end(), shape.begin(), shape.end(), [](char c, char wanted) {
    return wanted == '0' ? c >= '0' && c <= '9' : ascii_lower(c) == wanted;
  });
}

}  // namespace

// cctz alone would also take one-digit fields, white space and offsets without a colon.
std::optional<Time> parse_rfc3339(std::string_view text) {
  constexpr std::string_view kShape = "0000-00-00t00:00:00";
  if (!has_shape(text.substr(0, kShape.size()), kShape)) return std::nullopt;
  const std::string_view offset = text.substr(text.find_last_of("Zz+-"));
  const bool has_offset =
      has_shape(offset, "z") || has_shape(offset, "+00:00") || has_shape(offset, "-00:00");
  if (!has_offset || text.find('\0') != text.npos) return std::nullopt;
  std::string upper(text);
  upper[10] = 'T';
  if (upper.back() == 'z') upper.back() = 'Z';
  Time time;
  if (!cctz::parse("%Y-%m-%dT%H:%M:%E*S%Ez", upper, cctz::utc_time_zone(), &time)) return {};
  return fits_rfc3339(time) ? std::optional(time) : std::nullopt;
}

std::string format_rfc3339(Time time) {
  const std::int64_t micros = time.time_since_epoch().count();
  return cctz::format(micros % 1'000'000 == 0 ? "%E4Y-%m-%dT%H:%M:%SZ"
                      : micros % 1000 == 0    ? "%E4Y-%m-%dT%H:%M:%E3SZ"
                                              : "%E4Y-%m-%dT%H:%M:%E6SZ",
                      time, cctz::utc_time_zone());
}

std::optional<Duration> parse_duration(std::string_view text) {
  constexpr Duration kLongest = chrono::days(36525);
  const std::size_t end = std::min(text.find_first_not_of(kDecimalDigits), text.size());
  const auto count = parse_number<std::int64_t>(text.substr(0, end));
  for (const auto& [name, unit] : kDurationUnits) {
    if (count && name == text.substr(end) && *count <= kLongest / unit) return *count * unit;
  }
  return std::nullopt;
}

std::string format_duration(Duration duration) {
  for (const auto& [name, unit] : kDurationUnits) {
    if (duration.count() != 0 && (duration % unit).count() == 0) {
      return std::to_string(duration / unit).append(name);
    }
  }
  return "0s";
}

}  // namespace edgelink
