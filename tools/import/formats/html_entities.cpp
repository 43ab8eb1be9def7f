#include "tools/import/formats/html_entities.hpp"

#include <libxml/HTMLparser.h>
#include <unicode/unistr.h>

#include "common/text.hpp"

namespace edgelink {
namespace {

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

}  // namespace edgelink
