#include "tools/import/dates/date_reader.hpp"

#include <fmt/core.h>
#include <unicode/basictz.h>

#include "create-service/base/files/cells.hpp"
#include "create-service/base/files/input_stream.hpp"

namespace edgelink {
namespace {

std::optional<Time> wall_clock_time(const DateSpelling& date, DateOrder order) {
  const auto& [first, second, third] = date.numbers;
  int year = order == DateOrder::kYearFirst ? first : third;
  const int month = order == DateOrder::kMonthFirst ? first : second;
  const int day = order == DateOrder::kYearFirst  ? third
                  : order == DateOrder::kDayFirst ? first
                                                  : second;
  // 99 may be long past, or stand for "never".
  if (date.short_year && year >= 70) return std::nullopt;
  if (date.short_year) year += 2000;
  const std::chrono::year_month_day civil{std::chrono::year(year),
                                          std::chrono::month(static_cast<unsigned>(month)),
                                          std::chrono::day(static_cast<unsigned>(day))};
  if (!civil.ok()) return std::nullopt;
  return std::chrono::sys_days(civil) + date.time_of_day;
}

bool is_within_rfc3339(Time time) {
  using std::chrono::sys_days;
  using std::chrono::year;
  return time >= sys_days(year(1) / 1 / 1) && time < sys_days(year(10000) / 1 / 1);
}

}  // namespace

struct DateReader::Zone {
  explicit Zone(const std::string& name)
      : rules(icu::TimeZone::createTimeZone(
            icu::UnicodeString::fromUTF8(name.find_first_of("+-") == 0 ? "GMT" + name : name))) {
    // ICU also knows abbreviations, but to it BST is Bangladesh.
    const bool abbreviation =
        name.size() == 3 && is_ascii_letter(name[0]) && !is_one_of(name, "UTC GMT CET EET WET");
    if (abbreviation || *rules == icu::TimeZone::getUnknown()) {
      throw InputError("--time-zone " + name + " is unknown: use a name such as Europe/Berlin, " +
                       "or an offset such as +02:00");
    }
  }

  // An hour that the clocks repeat is read as the first of the two.
  Duration offset_at(Time wall_clock) const {
    std::int32_t standard = 0;
    std::int32_t daylight = 0;
    UErrorCode error = U_ZERO_ERROR;
    static_cast<const icu::BasicTimeZone&>(*rules).getOffsetFromLocal(
        static_cast<UDate>(unix_ms(wall_clock)), UCAL_TZ_LOCAL_FORMER, UCAL_TZ_LOCAL_FORMER,
        standard, daylight, error);
    return Duration(standard + daylight);
  }

  std::unique_ptr<icu::TimeZone> rules;
};

DateReader::DateReader(DateOrder order, const std::string& time_zone, Warnings& warnings)
    : order_(order),
      order_was_given_(order != DateOrder::kUnknown),
      zone_(time_zone.empty() ? nullptr : std::make_unique<Zone>(time_zone)),
      warnings_(warnings) {}

DateReader::~DateReader() = default;

void DateReader::observe(std::string_view cell, std::uint64_t line) {
  if (const auto date = parse_date_spelling(unguarded_cell(cell))) learn(*date, cell, line);
}

void DateReader::learn(const DateSpelling& date, std::string_view cell, std::uint64_t line) {
  if (order_was_given_ || !date.numbers_show_order || !wall_clock_time(date, date.order)) return;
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
        (date->numbers[0] != date->numbers[1] && wall_clock_time(*date, DateOrder::kDayFirst))) {
      throw InputError(fmt::format(
          "line {} has the date {}, and nothing shows the order of its day and month. Pass "
          "--date-order dmy or --date-order mdy{}",
          line, quoted_cell(cell), date->short_year ? " (or ymd)" : ""));
    }
    order = DateOrder::kDayFirst;
  }
  std::optional<Time> time = wall_clock_time(*date, order);
  if (!time) return std::nullopt;
  if (date->offset) {
    *time -= *date->offset;
  } else if (zone_) {
    *time -= zone_->offset_at(*time);
  } else if (warnings_.wants({"time zone"})) {
    warnings_.add({"time zone"}, fmt::format("dates without a time zone, as on line {}, were read "
                                             "as UTC. If that is wrong, pass --time-zone",
                                             line));
  }
  return is_within_rfc3339(*time) ? time : std::nullopt;
}

bool means_no_date(std::string_view cell) {
  const std::string_view text = unguarded_cell(cell);
  return means_nothing(text) || text == "0" || text.starts_with("0000-00-00");
}

}  // namespace edgelink
