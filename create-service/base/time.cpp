#include "create-service/base/time.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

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

int digits_at(std::string_view text, std::size_t at, std::size_t count = 2) {
  return *parse_number<int>(text.substr(at, count));
}

std::optional<chrono::minutes> parse_utc_offset(std::string_view text) {
  if (has_shape(text, "z")) return chrono::minutes(0);
  if (!has_shape(text, "+00:00") && !has_shape(text, "-00:00")) return std::nullopt;
  if (digits_at(text, 1) > 23 || digits_at(text, 4) > 59) return std::nullopt;
  const chrono::minutes offset(digits_at(text, 1) * 60 + digits_at(text, 4));
  return text[0] == '-' ? -offset : offset;
}

}  // namespace

std::optional<Time> parse_rfc3339(std::string_view text) {
  constexpr std::string_view kShape = "0000-00-00t00:00:00";
  if (!has_shape(text.substr(0, kShape.size()), kShape)) return std::nullopt;
  const auto date = chrono::year(digits_at(text, 0, 4)) / digits_at(text, 5) / digits_at(text, 8);
  const chrono::hours hour(digits_at(text, 11));
  const chrono::minutes minute(digits_at(text, 14));
  const chrono::seconds second(digits_at(text, 17));  // 60 is a leap second
  if (!date.ok() || hour.count() > 23 || minute.count() > 59 || second.count() > 60) {
    return std::nullopt;
  }
  Time time = chrono::sys_days(date) + hour + minute + second;

  text.remove_prefix(kShape.size());
  if (text.starts_with('.')) {
    const std::size_t end = std::min(text.find_first_not_of(kDecimalDigits, 1), text.size());
    if (end == 1) return std::nullopt;
    std::string fraction(text.substr(1, end - 1));
    fraction.resize(6, '0');
    time += chrono::microseconds(digits_at(fraction, 0, 6));
    text.remove_prefix(end);
  }
  const auto offset = parse_utc_offset(text);
  if (!offset) return std::nullopt;
  time -= *offset;
  const int year{chrono::year_month_day(chrono::floor<chrono::days>(time)).year()};
  if (year < 1 || year > 9999) return std::nullopt;
  return time;
}

std::string format_rfc3339(Time time) {
  const auto day = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(day);
  const chrono::hh_mm_ss clock(time - day);
  std::string text =
      fmt::format(FMT_COMPILE("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}"), int{date.year()},
                  unsigned{date.month()}, unsigned{date.day()}, clock.hours().count(),
                  clock.minutes().count(), clock.seconds().count());
  if (const auto micros = clock.subseconds().count(); micros % 1000 != 0) {
    text += fmt::format(".{:06}", micros);
  } else if (micros != 0) {
    text += fmt::format(".{:03}", micros / 1000);
  }
  return text += 'Z';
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
