#pragma once

#include <array>
#include <chrono>
#include <optional>
#include <string_view>

namespace edgelink {

enum class DateOrder { kUnknown, kDayFirst, kMonthFirst, kYearFirst };

// A date and time as it is written, before the file's order and time zone apply.
struct DateSpelling {
  std::array<int, 3> numbers{};
  DateOrder order = DateOrder::kUnknown;  // what the spelling suggests, if anything
  bool order_is_open = false;             // no month name and no leading year: the file decides
  bool numbers_show_order = false;        // one is over 12, as in 31/01/2024
  bool short_year = false;
  std::chrono::microseconds time_of_day{0};  // for a timestamp, since the start of 1970
  std::optional<std::chrono::minutes> offset;
};

// ISO 8601, SQL, RFC 2822, numbers or English month names in any order, 12- or 24-hour times, Unix
// seconds or milliseconds, and spreadsheet serial numbers. Empty for anything else.
std::optional<DateSpelling> parse_date_spelling(std::string_view text);

}  // namespace edgelink
