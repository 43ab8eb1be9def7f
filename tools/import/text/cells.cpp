#include "tools/import/text/cells.hpp"

#include <libxml/HTMLparser.h>
#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <charconv>
#include <cmath>

#include "common/text.hpp"
#include "common/utf8.hpp"
#include "create-service/base/files/csv_writer.hpp"
#include "create-service/base/json.hpp"

namespace edgelink {
namespace {

constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
constexpr std::string_view kNarrowSpace = "\xE2\x80\xAF";
constexpr std::array<std::string_view, 5> kWideBlanks{kNoBreakSpace, kNarrowSpace, "\xE2\x80\x8B",
                                                      "\xE3\x80\x80", "\xEF\xBB\xBF"};

// "1,234,567" or "1 234,0" without the marks between thousands. Anything else is left alone.
std::string without_thousands(const std::string& number) {
  const std::size_t first = number.find_first_of(",.' ");
  if (first == 0 || first > 3 || number.starts_with('0')) return number;
  std::string plain = number.substr(0, first);
  std::string_view rest = std::string_view(number).substr(first);
  while (rest.size() >= 4 && rest[0] == number[first] &&
         parse_number<unsigned>(rest.substr(1, 3))) {
    plain += rest.substr(1, 3);
    rest.remove_prefix(4);
  }
  const bool grouped = rest.empty() || (rest[0] != number[first] && rest.find_first_of(",.") == 0);
  return grouped ? plain.append(rest) : number;
}

std::optional<std::vector<std::string>> json_items(std::string_view cell) {
  if (!cell.starts_with('[') || !cell.ends_with(']')) return std::nullopt;
  std::vector<std::string> items;
  try {
    for (const Json& item : parse_json(cell)) {
      const Json& name = item.contains("name") ? item.at("name") : item;
      items.push_back(name.is_string() ? name.get<std::string>() : json_text(name));
    }
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
  return items;
}

std::string in_nfc(const std::string& text) {
  std::string composed;
  icu::StringByteSink<std::string> sink(&composed);
  UErrorCode error = U_ZERO_ERROR;
  const icu::Normalizer2* const nfc = icu::Normalizer2::getNFCInstance(error);
  if (nfc != nullptr) nfc->normalizeUTF8(0, text, sink, nullptr, error);
  return U_SUCCESS(error) ? composed : text;
}

constexpr std::size_t kMaxEntityNameBytes = 10;

// `name` stands between the '&' and the ';'. Returns 0 if it is no entity.
UChar32 entity_value(std::string_view name) {
  if (!name.starts_with('#')) {
    const std::string terminated(name);
    const auto* entity = htmlEntityLookup(reinterpret_cast<const xmlChar*>(terminated.c_str()));
    return entity == nullptr ? 0 : static_cast<UChar32>(entity->value);
  }
  const bool is_hex = name.starts_with("#x") || name.starts_with("#X");
  const UChar32 value =
      parse_number<UChar32>(name.substr(is_hex ? 2 : 1), is_hex ? 16 : 10).value_or(0);
  const bool is_control = value < 0x20 || (value >= 0x7F && value < 0xA0);
  return !is_control && U_IS_UNICODE_CHAR(value) ? value : 0;
}

}  // namespace

std::string_view trimmed_cell(std::string_view cell) {
  for (std::size_t before = 0; before != cell.size();) {
    before = cell.size();
    cell = trimmed(cell);
    for (const std::string_view blank : kWideBlanks) {
      if (cell.starts_with(blank)) cell.remove_prefix(blank.size());
      if (cell.ends_with(blank)) cell.remove_suffix(blank.size());
    }
  }
  return cell;
}

std::string_view unguarded_cell(std::string_view cell) {
  cell = trimmed_cell(cell);
  if (cell.size() > 2 && cell.starts_with("=\"") && cell.ends_with('"')) {
    return cell.substr(2, cell.size() - 3);
  }
  return cell.starts_with('\'') ? cell.substr(1) : cell;
}

std::string_view free_text_cell(std::string_view cell) {
  cell = trimmed_cell(cell);
  if (cell == "NULL" || cell == "\\N") return {};
  return cell.starts_with('\'') && looks_like_formula(cell.substr(1)) ? cell.substr(1) : cell;
}

bool means_nothing(std::string_view cell) {
  cell = unguarded_cell(cell);
  if (cell.size() > 6) return false;
  return cell.empty() || is_one_of(ascii_lower(cell), "null \\n (null) n/a none never - [] {}");
}

bool looks_like_url(std::string_view cell) {
  const std::string start = ascii_lower(unguarded_cell(cell).substr(0, 8));
  return start.starts_with("http://") || start == "https://";
}

bool starts_with_host(std::string_view cell) {
  if (looks_like_url(cell)) return true;
  const std::string_view host = cell.substr(0, cell.find('/'));
  const std::size_t dot = host.rfind('.');
  return host.size() < cell.size() && dot != host.npos && dot + 2 < host.size() &&
         is_ascii_letter(host[dot + 1]);
}

std::optional<bool> parse_flag(std::string_view cell) {
  if (means_nothing(cell)) return false;
  const std::string word = ascii_lower(unguarded_cell(cell));
  if (is_one_of(word, "true t yes y on 1 1.0")) return true;
  if (is_one_of(word, "false f no n off 0 0.0")) return false;
  return std::nullopt;
}

std::optional<std::int64_t> parse_count(std::string_view cell) {
  std::string number(unguarded_cell(cell));
  boost::replace_all(number, kNoBreakSpace, " ");
  boost::replace_all(number, kNarrowSpace, " ");
  number = without_thousands(number);
  boost::replace_all(number, ",", ".");
  double value = 0;
  const char* const end = number.data() + number.size();
  const auto [stop, error] = std::from_chars(number.data(), end, value);
  if (error != std::errc{} || stop != end) return std::nullopt;
  if (!(value >= 0 && value <= 1e15) || value != std::floor(value)) return std::nullopt;
  return static_cast<std::int64_t>(value);
}

std::vector<std::string> parse_list(std::string_view cell, std::string_view separators) {
  constexpr std::size_t kEnoughToRefuse = 100;
  cell = free_text_cell(cell);
  if (auto items = json_items(cell)) return std::move(*items);
  if (cell.find('|') != cell.npos) separators = "|";
  std::vector<std::string> items;
  while (!cell.empty() && items.size() < kEnoughToRefuse) {
    const std::size_t end = std::min(cell.find_first_of(separators), cell.size());
    const std::string_view item = trimmed_cell(cell.substr(0, end));
    if (!item.empty() && std::ranges::count(items, item) == 0) items.emplace_back(item);
    cell.remove_prefix(std::min(end + 1, cell.size()));
  }
  return items;
}

std::string tidy_text(std::string_view cell) {
  std::string text(trimmed_cell(cell));
  boost::replace_all(text, "\r\n", "\n");
  boost::replace_all(text, "\r", "\n");
  if (is_ascii(text) || !is_utf8(text)) return text;
  boost::replace_all(text, kNoBreakSpace, " ");
  return in_nfc(text);
}

std::string without_html_entities(std::string_view text) {
  std::string plain;
  for (std::size_t mark = 0; (mark = text.find('&')) != text.npos;) {
    plain += text.substr(0, mark);
    text.remove_prefix(mark + 1);
    const std::size_t end = text.substr(0, kMaxEntityNameBytes + 1).find(';');
    if (const UChar32 value = end == text.npos ? 0 : entity_value(text.substr(0, end))) {
      icu::UnicodeString(value).toUTF8String(plain);
      text.remove_prefix(end + 1);
    } else {
      plain += '&';
    }
  }
  return plain += text;
}

bool has_separate_accents(std::string_view text) {
  return !is_ascii(text) && is_utf8(text) && in_nfc(std::string(text)) != text;
}

std::string quoted_cell(std::string_view cell) {
  constexpr std::size_t kShownBytes = 60;
  std::size_t shown = 0;
  while (shown < std::min(cell.size(), kShownBytes)) {
    shown += std::max<std::size_t>(utf8_sequence_length(cell.substr(shown)), 1);
  }
  return '"' + std::string(cell.substr(0, shown)) + (shown < cell.size() ? "...\"" : "\"");
}

}  // namespace edgelink
