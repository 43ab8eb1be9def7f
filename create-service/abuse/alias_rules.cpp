#include "create-service/abuse/alias_rules.hpp"

#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>

#include <algorithm>

#include "common/code.hpp"
#include "common/text.hpp"
#include "create-service/base/settings.hpp"
#include "create-service/base/words.hpp"

namespace edgelink {
namespace {

bool is_plain_alias(std::string_view code) {
  return std::all_of(code.begin(), code.end(), [](char c) {
    return is_ascii_letter(c) || is_ascii_digit(c) || c == '_' || c == '-';
  });
}

std::string case_folded(std::string_view text) {
  if (is_ascii(text)) return ascii_lower(text);
  std::string folded;
  return icu::UnicodeString::fromUTF8(text).foldCase().toUTF8String(folded);
}

// Why an alias would look like another, or nullptr. Emoji are built with two invisible characters,
// which may therefore follow one.
const char* look_alike_fault(std::string_view code) {
  constexpr UChar32 kJoiner = 0x200D;
  constexpr UChar32 kEmojiStyle = 0xFE0F;
  const auto text = icu::UnicodeString::fromUTF8(code);
  bool after_emoji = false;
  for (int i = 0; i < text.length(); i = text.moveIndex32(i, 1)) {
    const UChar32 c = text.char32At(i);
    if (after_emoji && (c == kEmojiStyle || (c == kJoiner && i + 1 < text.length()))) continue;
    if (u_hasBinaryProperty(c, UCHAR_DEFAULT_IGNORABLE_CODE_POINT) || u_isUWhiteSpace(c) ||
        u_iscntrl(c)) {
      return "has an invisible character";
    }
    after_emoji = c > 0x7F && u_hasBinaryProperty(c, UCHAR_EMOJI);
  }
  UErrorCode status = U_ZERO_ERROR;
  if (icu::Normalizer2::getNFCInstance(status)->isNormalized(text, status)) return nullptr;
  return "must be in Unicode's composed form (NFC), as keyboards type it";
}

BrandNames configured_brands(const Settings& settings) try {
  return BrandNames(settings.text_list("abuse.brands"));
} catch (const std::invalid_argument& error) {
  settings.refuse("abuse.brands", std::string("cannot be used: ") + error.what());
}

}  // namespace

AliasRules::AliasRules(const Settings& settings)
    : wide_(settings.boolean("abuse.wide_aliases")),
      reserved_{".well-known/", "_pages/", "admin",   "api",    "api/",      "favicon.ico",
                "healthz",      "login",   "metrics", "readyz", "robots.txt"},
      brands_(configured_brands(settings)) {
  for (const std::string& name : settings.text_list("abuse.reserved_aliases")) {
    reserved_.insert(case_folded(name));
  }
}

bool AliasRules::is_reserved(std::string_view code) const {
  const std::string folded = case_folded(code);
  for (std::size_t slash = folded.find('/'); slash != folded.npos;
       slash = folded.find('/', slash + 1)) {
    if (reserved_.contains(std::string_view(folded).substr(0, slash + 1))) return true;
  }
  return reserved_.contains(folded);
}

std::optional<Refusal> AliasRules::check(std::string_view code, CodeOrigin origin) const {
  const auto refusal = [](std::string_view reason, std::string detail) {
    return Refusal{.field = "alias", .reason = reason, .detail = std::move(detail)};
  };
  const char* fault = code_fault(code);
  if (fault == nullptr && is_reserved(code)) return refusal("reserved_alias", "is reserved");
  if (origin != CodeOrigin::kImport && !is_plain_alias(code)) {
    if (!wide_) fault = "may have only the characters A-Z, a-z, 0-9, _ and -";
    if (fault == nullptr) fault = look_alike_fault(code);
  }
  if (fault != nullptr) return refusal("invalid_alias", fault);
  const auto brand = origin == CodeOrigin::kAlias ? brands_.resembled_by(code) : std::nullopt;
  if (!brand) return std::nullopt;
  return refusal("brand_alias", "resembles the protected name \"" + std::string(*brand) +
                                    "\", so only an admin may use it");
}

}  // namespace edgelink
