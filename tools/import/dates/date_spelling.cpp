#include "tools/import/dates/date_spelling.hpp"

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "common/text.hpp"
#include "create-service/base/files/cells.hpp"

namespace edgelink {
namespace {

constexpr std::array<std::string_view, 12> kMonthNames{
    "january", "february", "march",     "april",   "may",      "june",
    "july",    "august",   "september", "october", "november", "december"};
constexpr std::array<std::string_view, 7> kDayNames{"monday", "tuesday",  "wednesday", "thursday",
                                                    "friday", "saturday", "sunday"};

// From 1; 0 if `word` is none of the names, or their first three or more letters.
int position_among(std::string_view word, const auto& names) {
  for (std::size_t i = 0; i < names.size() && word.size() >= 3; ++i) {
    if (names[i].starts_with(word)) return static_cast<int>(i) + 1;
  }
  return 0;
}

std::string_view take_while(std::string_view& text, bool (*belongs)(char)) {
  const auto size = std::find_if_not(text.begin(), text.end(), belongs) - text.begin();
  const std::string_view taken = text.substr(0, static_cast<std::size_t>(size));
  text.remove_prefix(taken.size());
  return taken;
}

// The millionths in the digits that follow a decimal point.
std::int64_t millionths(std::string_view digits) {
  std::string six(digits);
  six.resize(6, '0');
  return parse_number<std::int64_t>(six).value_or(0);
}

std::optional<DateSpelling> date_from_number(std::string_view whole, std::string_view fraction) {
  using std::chrono::microseconds;
  const std::int64_t number = parse_number<std::int64_t>(whole).value_or(0);
  DateSpelling date{.numbers = {1970, 1, 1}, .order = DateOrder::kYearFirst};
  if (whole.size() == 5 && number >= 32874 && number < 73051) {  // 1990 to 2099
    constexpr std::int64_t kSerialOf1970 = 25569;
    const std::chrono::duration<double> part(std::stod("0." + std::string(fraction.substr(0, 15))) *
                                             86400);
    date.time_of_day =
        std::chrono::days(number - kSerialOf1970) + std::chrono::round<std::chrono::seconds>(part);
  } else if (whole.size() == 8 && millionths(fraction) == 0) {
    const auto digits = static_cast<int>(number);
    date.numbers = {digits / 10000, digits / 100 % 100, digits % 100};
  } else if (whole.size() == 10 || whole.size() == 13) {
    date.time_of_day = whole.size() == 10 ? microseconds(number * 1'000'000 + millionths(fraction))
                                          : microseconds(number * 1000);
    date.offset = std::chrono::minutes(0);
  } else {
    return std::nullopt;
  }
  return date;
}

// In lower case, and without the forms that DateScanner would need to look ahead for.
std::string plain_spelling(std::string_view text) {
  std::string plain = ascii_lower(tidy_text(text));
  // Browsers put a narrow space before AM and PM.
  for (const auto& [from, to] : {std::pair<std::string_view, std::string_view>{"\xE2\x80\xAF", " "},
                                 {"a.m.", "am"},
                                 {"p.m.", "pm"}}) {
    if (const std::size_t at = plain.find(from); at != plain.npos)
      plain.replace(at, from.size(), to);
  }
  const bool is_basic_iso = plain.size() >= 15 && plain.find_first_not_of("0123456789") == 8 &&
                            plain[8] == 't' && plain.find_first_not_of("0123456789", 9) >= 15;
  if (is_basic_iso) plain.insert(13, ":").insert(11, ":").insert(6, "-").insert(4, "-");
  return plain;
}

// Reads lower-case text piece by piece. Each method says whether its piece made sense.
class DateScanner {
 public:
  explicit DateScanner(std::string_view text) : rest_(text) {}

  std::optional<DateSpelling> scan() {
    while (!rest_.empty()) {
      if (!read_piece()) return std::nullopt;
    }
    return settle_order() ? std::optional(date_) : std::nullopt;
  }

 private:
  bool skip(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::optional<int> two_digits(int limit) {
    const auto value = parse_number<unsigned char>(rest_.substr(0, 2));
    if (rest_.size() < 2 || !value || *value > limit) return std::nullopt;
    rest_.remove_prefix(2);
    return *value;
  }

  bool read_piece() {
    const char next = rest_.front();
    if (is_ascii_digit(next)) return read_number();
    if (is_ascii_letter(next)) return read_word();
    rest_.remove_prefix(1);
    const bool date_is_whole = parts_.size() + (month_ != 0 ? 1 : 0) == 3;
    if ((next == '+' || next == '-') && hour_ && date_is_whole) return read_offset(next == '-');
    // As git writes it, before the year.
    if (next == ' ' && hour_ && rest_.find_first_of("+-") == 0 &&
        rest_.find_first_of("0123456789") == 1) {
      const bool negative = rest_.front() == '-';
      rest_.remove_prefix(1);
      return read_offset(negative);
    }
    if (next == '(' && date_.offset) rest_ = {};  // JavaScript's name for the zone
    if (next == '.' && !date_is_whole) dotted_ = true;
    return std::string_view(" ,./-").find(next) != rest_.npos || (next == '(' && date_.offset);
  }

  bool read_number() {
    const std::string_view digits = take_while(rest_, is_ascii_digit);
    if (digits.size() > 4) return false;
    if (digits.size() <= 2 && skip(':')) return read_time(*parse_number<int>(digits));
    if (digits.size() == 4) skip(':');  // 26/Oct/2020:17:20:40
    parts_.push_back(digits);
    return digits.size() != 3;
  }

  bool read_time(int hour) {
    const std::optional<int> minute = two_digits(59);
    const std::optional<int> second = skip(':') ? two_digits(59) : 0;
    if (hour_ || hour > 23 || !minute || !second) return false;
    hour_ = hour;
    date_.time_of_day = std::chrono::seconds(hour * 3600 + *minute * 60 + *second);
    if (rest_.size() > 1 && is_ascii_digit(rest_[1]) && (skip('.') || skip(','))) {
      date_.time_of_day += std::chrono::microseconds(millionths(take_while(rest_, is_ascii_digit)));
    }
    return rest_.empty() || !is_ascii_digit(rest_.front());
  }

  bool read_offset(bool negative) {
    const bool one_digit = rest_.find_first_not_of("0123456789") == 1 || rest_.size() == 1;
    const std::optional<int> hours =
        one_digit ? parse_number<int>(take_while(rest_, is_ascii_digit)) : two_digits(14);
    const bool has_minutes = skip(':') || (!rest_.empty() && is_ascii_digit(rest_.front()));
    const std::optional<int> minutes = has_minutes ? two_digits(59) : 0;
    if (!hours || !minutes || numeric_offset_) return false;
    numeric_offset_ = true;
    date_.offset = std::chrono::minutes((*hours * 60 + *minutes) * (negative ? -1 : 1));
    return true;
  }

  bool read_word() {
    const std::string_view word = take_while(rest_, is_ascii_letter);
    if (word == "am" || word == "pm") {
      if (!hour_ || *hour_ < 1 || *hour_ > 12) return false;
      date_.time_of_day += std::chrono::hours((word == "pm" ? 12 : 0) - (*hour_ == 12 ? 12 : 0));
      hour_ = 0;
      return true;
    }
    if (numeric_offset_) return rest_.empty();  // Go adds the zone's name
    if (is_one_of(word, "z utc gmt")) {
      date_.offset = std::chrono::minutes(0);
      return true;
    }
    if (const int month = position_among(word, kMonthNames)) {
      return std::exchange(month_, month) == 0;
    }
    return is_one_of(word, "t at of st nd rd th") || position_among(word, kDayNames) != 0;
  }

  bool settle_order() {
    const std::string month = std::to_string(month_);
    if (month_ != 0 && !parts_.empty()) parts_.insert(parts_.begin() + 1, month);
    if (parts_.size() != 3 || parts_[1].size() > 2) return false;
    for (std::size_t i = 0; i < 3; ++i) {
      date_.numbers[i] = *parse_number<int>(parts_[i]);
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
  std::optional<int> hour_;
  bool dotted_ = false;
  bool numeric_offset_ = false;
};

}  // namespace

std::optional<DateSpelling> parse_date_spelling(std::string_view text) {
  if (text.size() > 100) return std::nullopt;
  std::string_view rest = text;
  const std::string_view whole = take_while(rest, is_ascii_digit);
  if (rest.empty() || (rest.find_first_of(".,") == 0 &&
                       std::all_of(rest.begin() + 1, rest.end(), is_ascii_digit))) {
    return date_from_number(whole, rest.substr(rest.empty() ? 0 : 1));
  }
  const std::string plain = plain_spelling(text);
  return DateScanner(plain).scan();
}

}  // namespace edgelink
