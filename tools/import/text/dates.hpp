#pragma once

#include <cctz/time_zone.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "create-service/base/time.hpp"
#include "tools/import/text/warnings.hpp"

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

// Turns one file's dates into instants. The order of day and month is the one given, or the one
// that the file's own dates show; it is never guessed.
class DateReader {
 public:
  // `time_zone` is an IANA name, an offset such as +02:00, or empty for UTC with a warning.
  DateReader(DateOrder order, const std::string& time_zone, Warnings& warnings);

  // For the dates that follow, unless a zone was given. Text that is no offset says nothing.
  void assume_offset(const std::string& offset);

  // Learns the order from a date such as 31/01/2024. Throws InputError if the file has both orders.
  void observe(std::string_view cell, std::uint64_t line);

  // Empty if the cell is no date. Throws InputError if it could be two.
  std::optional<Time> read(std::string_view cell, std::uint64_t line);

 private:
  void learn(const DateSpelling& date, std::string_view cell, std::uint64_t line);

  DateOrder order_;
  const bool order_was_given_;
  std::uint64_t order_shown_on_ = 0;
  cctz::time_zone zone_;
  const bool zone_was_given_;
  bool zone_is_known_;
  std::string assumed_offset_;
  Warnings& warnings_;
};

inline constexpr std::string_view kNotADate = "is not a date such as 2024-01-31T17:20:00+01:00";

// Whether the cell says that there is no date: nothing, 0, or MySQL's 0000-00-00.
bool means_no_date(std::string_view cell);

}  // namespace edgelink
