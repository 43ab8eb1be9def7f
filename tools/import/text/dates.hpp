#pragma once

#include <cctz/time_zone.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "create-service/base/time.hpp"
#include "tools/import/text/warnings.hpp"

namespace edgelink {

enum class DateOrder { kUnknown, kDayFirst, kMonthFirst, kYearFirst };

// ISO 8601, SQL, RFC 2822, numbers or English month names in any order, 12- or 24-hour times, Unix
// seconds or milliseconds, and spreadsheet serial numbers.
bool looks_like_date(std::string_view text);

// Turns one file's dates into instants. The order of day and month is the one given, or the one
// that the file's own dates show; it is never guessed.
class DateReader {
 public:
  // `time_zone` is an IANA name, an offset such as +02:00, or empty for UTC with a warning.
  DateReader(DateOrder order, const std::string& time_zone, Warnings& warnings);

  // Learns the order from a date such as 31/01/2024. Throws InputError if the file has both orders.
  void observe(std::string_view cell, std::uint64_t line);

  // Empty if the cell is no date. Throws InputError if it could be two. `utc_offset` is what the
  // file says of dates that name no zone; text that is no offset says nothing.
  std::optional<Time> read(std::string_view cell, std::uint64_t line,
                           std::string_view utc_offset = {});

 private:
  DateOrder order_;
  const bool order_was_given_;
  std::uint64_t order_shown_on_ = 0;
  std::optional<cctz::time_zone> given_zone_;
  Warnings& warnings_;
};

// Whether the cell says that there is no date: nothing, 0, or MySQL's 0000-00-00.
bool means_no_date(std::string_view cell);

}  // namespace edgelink
