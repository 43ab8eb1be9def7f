#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace edgelink {

enum class DateOrder { kUnknown, kDayFirst, kMonthFirst, kYearFirst };

// The parts of a date and time as they are written. DateReader has cctz check and combine them.
struct DateSpelling {
  std::array<int, 3> numbers{};
  DateOrder order = DateOrder::kUnknown;  // what the spelling suggests, if anything
  bool order_is_open = false;             // no month name and no leading year: the file decides
  bool numbers_show_order = false;        // one is over 12, as in 31/01/2024
  bool short_year = false;
  std::string clock;     // "17:20:00", "17:20:40.5", or empty
  std::string meridiem;  // "am", "pm", or empty
  std::string offset;    // "Z", "+01", "+0100", "+01:00", or empty
};

// ISO 8601, SQL, RFC 2822, numbers or English month names in any order, 12- or 24-hour times, Unix
// seconds or milliseconds, and spreadsheet serial numbers. Empty for anything else.
std::optional<DateSpelling> parse_date_spelling(std::string_view text);

}  // namespace edgelink
