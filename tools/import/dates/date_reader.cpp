#include "tools/import/dates/date_reader.hpp"

#include <fmt/core.h>

#include "create-service/base/files/input_stream.hpp"
#include "tools/import/text/cells.hpp"

namespace edgelink {
namespace {

// `zone` applies if the date has no offset. An hour that the clocks repeat is the first of the two.
std::optional<Time> instant_of(const DateSpelling& date, DateOrder order,
                               const cctz::time_zone& zone = cctz::utc_time_zone()) {
  const auto& [first, second, third] = date.numbers;
  int year = order == DateOrder::kYearFirst ? first : third;
  const int month = order == DateOrder::kMonthFirst ? first : second;
  const int day = order == DateOrder::kYearFirst  ? third
                  : order == DateOrder::kDayFirst ? first
                                                  : second;
  // 99 may be long past, or stand for "never".
  if (date.short_year && year >= 70) return std::nullopt;
  if (date.short_year) year += 2000;
  std::string format = "%Y-%m-%d";
  if (!date.clock.empty()) format += date.meridiem.empty() ? " %H:%M:%E*S" : " %I:%M:%E*S %p";
  if (!date.offset.empty()) format += " %Ez";
  const std::string text =
      fmt::format("{}-{}-{} {} {} {}", year, month, day, date.clock, date.meridiem, date.offset);
  Time time;
  if (!cctz::parse(format, text, zone, &time) || !fits_rfc3339(time)) return std::nullopt;
  return time;
}

std::optional<cctz::time_zone> zone_at(std::string_view offset) {
  if (offset.find_first_of("+-") != 0) return std::nullopt;
  const auto epoch = parse_date_spelling("1970-01-01 00:00" + std::string(offset));
  const auto time = epoch ? instant_of(*epoch, epoch->order) : std::nullopt;
  if (!time) return std::nullopt;
  return cctz::fixed_time_zone(-std::chrono::seconds(unix_ms(*time) / 1000));
}

cctz::time_zone zone_named(const std::string& name) {
  if (const auto fixed = zone_at(name.substr(name.starts_with("GMT") ? 3 : 0))) return *fixed;
  cctz::time_zone zone = cctz::utc_time_zone();
  // The zone database has some abbreviations, but its EST, for one, has no summer time.
  const bool abbreviation = name.size() == 3 && !is_one_of(name, "UTC GMT CET EET WET");
  if (!name.empty() && (abbreviation || !cctz::load_time_zone(name, &zone))) {
    throw InputError("--time-zone " + name + " is unknown: use a name such as Europe/Berlin, " +
                     "or an offset such as +02:00");
  }
  return zone;
}

}  // namespace

DateReader::DateReader(DateOrder order, const std::string& time_zone, Warnings& warnings)
    : order_(order),
      order_was_given_(order != DateOrder::kUnknown),
      zone_(zone_named(time_zone)),
      zone_was_given_(!time_zone.empty()),
      zone_is_known_(zone_was_given_),
      warnings_(warnings) {}

void DateReader::assume_offset(const std::string& offset) {
  if (zone_was_given_ || offset == assumed_offset_) return;
  assumed_offset_ = offset;
  const std::optional<cctz::time_zone> zone = zone_at(offset);
  zone_is_known_ = zone.has_value();
  zone_ = zone.value_or(cctz::utc_time_zone());
}

void DateReader::observe(std::string_view cell, std::uint64_t line) {
  if (const auto date = parse_date_spelling(unguarded_cell(cell))) learn(*date, cell, line);
}

void DateReader::learn(const DateSpelling& date, std::string_view cell, std::uint64_t line) {
  if (order_was_given_ || !date.numbers_show_order || !instant_of(date, date.order)) return;
  if (order_ == DateOrder::kUnknown) {
    order_ = date.order;
    order_shown_on_ = line;
  } else if (order_ != date.order) {
    throw InputError(fmt::format(
        "line {} has the date {}, but line {} has day and month the other way round. Pass "
        "--date-order dmy or mdy to import the rows of one kind",
        line, quoted_cell(cell), order_shown_on_));
  }
}

std::optional<Time> DateReader::read(std::string_view cell, std::uint64_t line) {
  const std::optional<DateSpelling> date = parse_date_spelling(unguarded_cell(cell));
  if (!date) return std::nullopt;
  learn(*date, cell, line);
  DateOrder order = date->order;
  if (date->order_is_open && order_ != DateOrder::kUnknown) {
    const bool applies = order_ != DateOrder::kYearFirst || date->short_year;
    if (applies && (order_was_given_ || !date->short_year)) order = order_;
  }
  if (order == DateOrder::kUnknown) {
    if (date->short_year ||
        (date->numbers[0] != date->numbers[1] && instant_of(*date, DateOrder::kDayFirst))) {
      throw InputError(fmt::format(
          "line {} has the date {}, and nothing shows the order of its day and month. Pass "
          "--date-order dmy or --date-order mdy{}",
          line, quoted_cell(cell), date->short_year ? " (or ymd)" : ""));
    }
    order = DateOrder::kDayFirst;
  }
  const std::optional<Time> time = instant_of(*date, order, zone_);
  if (time && date->offset.empty() && !zone_is_known_ && warnings_.wants({"time zone"})) {
    warnings_.add({"time zone"}, fmt::format("dates without a time zone, as on line {}, were read "
                                             "as UTC. If that is wrong, pass --time-zone",
                                             line));
  }
  return time;
}

bool means_no_date(std::string_view cell) {
  const std::string_view text = unguarded_cell(cell);
  return means_nothing(text) || text == "0" || text.starts_with("0000-00-00");
}

}  // namespace edgelink
