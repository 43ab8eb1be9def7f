#include "tools/import/text/dates.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>
#include <utility>
#include <vector>

#include "common/text.hpp"
#include "create-service/base/files/input_stream.hpp"
#include "tools/import/text/cells.hpp"

namespace edgelink {
namespace {

// The parts of a date and time as they are written. cctz checks and combines them.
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

constexpr std::string_view kDigits = "0123456789";

std::string_view take_all_of(std::string_view& text, std::string_view members) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(members));
  text.remove_prefix(taken.size());
  return taken;
}

// A Unix time, a spreadsheet's serial number or 20201026, in ISO 8601. Empty for other numbers.
std::string spelt_out(std::string_view whole, const std::string& fraction) {
  const std::int64_t number = parse_number<std::int64_t>(whole).value_or(0);
  if (whole.size() == 13) return format_rfc3339(from_unix_ms(number));
  if (whole.size() == 10) {
    return format_rfc3339(from_unix_ms(number * 1000)).insert(19, '.' + fraction + '0');
  }
  if (whole.size() == 8 && trimmed(fraction, "0").empty()) {
    return std::string(whole).insert(6, "-").insert(4, "-");
  }
  if (whole.size() != 5 || number < 32874 || number >= 73051) return {};  // 1990 to 2099
  constexpr std::int64_t kSerialOf1970 = 25569;
  const std::int64_t seconds = std::llround(std::stod("0." + fraction) * 86400);
  return format_rfc3339(from_unix_ms(((number - kSerialOf1970) * 86400 + seconds) * 1000))
      .erase(19);
}

// In lower case, and with marks between all its parts.
std::string plain_spelling(std::string_view text) {
  std::string_view rest = text;
  const std::string_view whole = take_all_of(rest, kDigits);
  if (rest.find_first_of(".,") == 0) rest.remove_prefix(1);
  if (rest.find_first_not_of(kDigits) == rest.npos) {
    return ascii_lower(spelt_out(whole, std::string(rest)));
  }
  std::string plain = ascii_lower(tidy_text(text));
  boost::replace_first(plain, "\u202F", " ");  // browsers put this narrow space before AM and PM
  boost::replace_first(plain, "a.m.", "am");
  boost::replace_first(plain, "p.m.", "pm");
  const bool is_basic_iso = plain.size() >= 15 && whole.size() == 8 && plain[8] == 't' &&
                            plain.find_first_not_of(kDigits, 9) >= 15;
  if (is_basic_iso) plain.insert(13, ":").insert(11, ":").insert(6, "-").insert(4, "-");
  return plain;
}

// cctz wants the format in advance, but files put a date's parts in any order. This sorts them.
class DateSplitter {
 public:
  explicit DateSplitter(std::string_view text) : rest_(text) {}

  std::optional<DateSpelling> split() {
    while (!rest_.empty()) {
      const char next = rest_.front();
      if (!(is_ascii_digit(next) ? number() : is_ascii_letter(next) ? word() : mark())) return {};
    }
    return find_order() ? std::optional(date_) : std::nullopt;
  }

 private:
  bool has_numeric_offset() const { return date_.offset.size() > 1; }
  bool digit_follows(std::string_view marks) const {
    return rest_.find_first_of(marks) == 0 && rest_.find_first_of(kDigits) == 1;
  }

  bool number() {
    const std::size_t size = std::min(rest_.find_first_not_of(kDigits), rest_.size());
    if (size > 2 || !rest_.substr(size).starts_with(':')) {
      parts_.push_back(take_all_of(rest_, kDigits));
      if (rest_.starts_with(':')) rest_.remove_prefix(1);  // 26/Oct/2020:17:20:40
      return size <= 2 || size == 4;
    }
    if (!date_.clock.empty()) return false;
    date_.clock = take_all_of(rest_, "0123456789:");
    const std::size_t after_hour = date_.clock.size() - size;
    if (after_hour == 3) date_.clock += ":00";
    if (digit_follows(".,")) {
      rest_.remove_prefix(1);
      date_.clock.append(".").append(take_all_of(rest_, kDigits));
    }
    return after_hour == 3 || after_hour == 6;
  }

  bool mark() {
    const bool date_is_whole = parts_.size() + (month_ != 0 ? 1 : 0) == 3;
    // git writes the offset before the year, after a space.
    const bool after_space = !take_all_of(rest_, " ").empty();
    if (!date_.clock.empty() && (date_is_whole || after_space) && digit_follows("+-")) {
      if (has_numeric_offset()) return false;
      date_.offset = take_all_of(rest_, "+-");
      const std::string_view digits = take_all_of(rest_, "0123456789:");
      date_.offset.append(digits.size() == 1 || digits.find(':') == 1 ? "0" : "").append(digits);
      return true;
    }
    if (after_space) return true;
    if (rest_.starts_with('(') && !date_.offset.empty()) {  // JavaScript's name for the zone
      rest_ = {};
      return true;
    }
    const std::string_view marks = take_all_of(rest_, ",./");
    dotted_ |= !date_is_whole && marks.find('.') != marks.npos;
    return !marks.empty() ||
           (!(date_is_whole && !date_.clock.empty()) && !take_all_of(rest_, "-").empty());
  }

  bool word() {
    const std::string_view word = take_all_of(rest_, "abcdefghijklmnopqrstuvwxyz");
    if (word == "am" || word == "pm") {
      return !date_.clock.empty() && std::exchange(date_.meridiem, word).empty();
    }
    if (has_numeric_offset()) return rest_.empty();  // Go adds the zone's name
    if (const int month = month_named(word)) return std::exchange(month_, month) == 0;
    if (is_one_of(word, "z utc gmt")) date_.offset = "Z";
    constexpr std::string_view kDays = " monday tuesday wednesday thursday friday saturday sunday";
    return is_one_of(word, "t z utc gmt at of st nd rd th") ||
           (word.size() >= 3 && kDays.find(' ' + std::string(word)) != kDays.npos);
  }

  bool find_order() {
    const std::string month = std::to_string(month_);
    if (month_ != 0 && !parts_.empty()) parts_.insert(parts_.begin() + 1, month);
    if (parts_.size() != 3 || parts_[1].size() > 2) return false;
    for (std::size_t i = 0; i < 3; ++i) {
      date_.numbers[i] = parse_number<int>(parts_[i]).value_or(0);
    }
    const bool year_first = parts_[0].size() == 4;
    date_.short_year = !year_first && parts_[2].size() != 4;
    date_.order_is_open = !year_first && month_ == 0;
    date_.numbers_show_order = date_.order_is_open && !date_.short_year &&
                               std::max(date_.numbers[0], date_.numbers[1]) > 12;
    if (year_first) {
      date_.order = DateOrder::kYearFirst;
    } else if (date_.numbers_show_order) {
      date_.order = date_.numbers[0] > 12 ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
    } else if (month_ != 0 || (dotted_ && !date_.short_year)) {
      date_.order = DateOrder::kDayFirst;
    }
    return !(year_first && parts_[2].size() > 2);
  }

  std::string_view rest_;
  DateSpelling date_;
  std::vector<std::string_view> parts_;
  int month_ = 0;
  bool dotted_ = false;
};

std::optional<DateSpelling> parse_date_spelling(std::string_view text) {
  if (text.size() > 100) return std::nullopt;
  return DateSplitter(plain_spelling(unguarded_cell(text))).split();
}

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

std::optional<cctz::time_zone> zone_named(const std::string& name) {
  if (name.empty()) return std::nullopt;
  if (const auto fixed = zone_at(name.substr(name.starts_with("GMT") ? 3 : 0))) return fixed;
  // The zone database has some abbreviations, but its EST, for one, has no summer time.
  const bool abbreviation = name.size() == 3 && !is_one_of(name, "UTC GMT CET EET WET");
  if (cctz::time_zone zone; !abbreviation && cctz::load_time_zone(name, &zone)) return zone;
  throw InputError("--time-zone " + name +
                   " is unknown: use a name such as Europe/Berlin, or an offset such as +02:00");
}

}  // namespace

bool looks_like_date(std::string_view text) {
  return parse_date_spelling(text).has_value();
}

DateReader::DateReader(DateOrder order, const std::string& time_zone, Warnings& warnings)
    : order_(order),
      order_was_given_(order != DateOrder::kUnknown),
      given_zone_(zone_named(time_zone)),
      warnings_(warnings) {}

void DateReader::observe(std::string_view cell, std::uint64_t line) {
  const DateSpelling date = parse_date_spelling(cell).value_or(DateSpelling{});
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

std::optional<Time> DateReader::read(std::string_view cell, std::uint64_t line,
                                     std::string_view utc_offset) {
  const std::optional<DateSpelling> date = parse_date_spelling(cell);
  if (!date) return std::nullopt;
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
  const std::optional<cctz::time_zone> zone = given_zone_ ? given_zone_ : zone_at(utc_offset);
  const std::optional<Time> time = instant_of(*date, order, zone.value_or(cctz::utc_time_zone()));
  if (time && date->offset.empty() && !zone) {
    warnings_.say({"time zone"},
                  "dates without a time zone, as on line {}, were read as UTC. If that is wrong, "
                  "pass --time-zone",
                  line);
  }
  return time;
}

bool means_no_date(std::string_view cell) {
  const std::string_view text = unguarded_cell(cell);
  return means_nothing(text) || text == "0" || text.starts_with("0000-00-00");
}

}  // namespace edgelink
