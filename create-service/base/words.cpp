#include "create-service/base/words.hpp"

#include <unicode/bytestream.h>
#include <unicode/casemap.h>

#include "common/text.hpp"

namespace edgelink {

bool is_ascii(std::string_view text) {
  unsigned char all = 0;
  for (const char c : text) {
    all |= static_cast<unsigned char>(c);
  }
  return all < 0x80;
}

bool is_one_of(std::string_view word, std::string_view words) {
  while (!words.empty()) {
    if (take_until(words, ' ') == word) return true;
  }
  return false;
}

bool mentions(std::string_view text, std::string_view words) {
  while (!words.empty()) {
    if (text.find(take_until(words, ' ')) != text.npos) return true;
  }
  return false;
}

int month_named(std::string_view word) {
  static constexpr std::string_view kNames[] = {"january",   "february", "march",    "april",
                                                "may",       "june",     "july",     "august",
                                                "september", "october",  "november", "december"};
  for (int month = 1; month <= 12 && word.size() >= 3; ++month) {
    if (kNames[month - 1][0] == word[0] && kNames[month - 1].starts_with(word)) return month;
  }
  return 0;
}

std::string lower_case(std::string_view text) {
  if (is_ascii(text)) return ascii_lower(text);
  std::string lower;
  icu::StringByteSink<std::string> sink(&lower);
  UErrorCode error = U_ZERO_ERROR;
  icu::CaseMap::utf8ToLower("", 0, text, sink, nullptr, error);
  return U_SUCCESS(error) ? lower : ascii_lower(text);
}

}  // namespace edgelink
