#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace edgelink {

// An instant, as precise as PostgreSQL's.
using Time = std::chrono::sys_time<std::chrono::microseconds>;
using Duration = std::chrono::milliseconds;

inline Time current_time() {
  return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
}

inline std::int64_t unix_ms(Time time) {
  return std::chrono::floor<Duration>(time).time_since_epoch().count();
}

inline Time from_unix_ms(std::int64_t ms) {
  return Time(Duration(ms));
}

// Whether its year in UTC is 0001 to 9999.
constexpr bool fits_rfc3339(Time time) {
  return time >= std::chrono::sys_days(std::chrono::year(1) / 1 / 1) &&
         time < std::chrono::sys_days(std::chrono::year(10000) / 1 / 1);
}

// "2030-01-31T12:00:00.5+01:00". The offset is required, and the time must fit RFC 3339.
std::optional<Time> parse_rfc3339(std::string_view text);

// In UTC, with a fraction only if there is one: "2030-01-31T11:00:00.500Z".
std::string format_rfc3339(Time time);

// A whole number and one of ms, s, m, h, d: "250ms", "7d". At most 100 years.
std::optional<Duration> parse_duration(std::string_view text);

// The inverse of parse_duration, in the largest unit that is exact.
std::string format_duration(Duration duration);

}  // namespace edgelink
