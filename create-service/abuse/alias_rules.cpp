#include "create-service/abuse/alias_rules.hpp"

#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>
#include <unicode/uspoof.h>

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

// Shorter brand names turn up inside innocent words, and one typo away from them.
constexpr std::size_t kShortestFoundInsideWords = 5;
constexpr std::size_t kShortestWithTypo = 6;

// What a text looks like, without separators, and the offsets at which its words start and end.
struct Look {
  std::u16string letters;
  std::vector<std::size_t> word_edges{0};
};

// UTS #39's skeleton, which is equal for texts that look alike.
icu::UnicodeString confusable_skeleton(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  static const icu::LocalUSpoofCheckerPointer checker(uspoof_open(&status));
  auto folded = icu::UnicodeString::fromUTF8(text);
  icu::UnicodeString skeleton;
  uspoof_getSkeletonUnicodeString(checker.getAlias(), 0, folded.foldCase(), skeleton, &status);
  if (U_FAILURE(status)) {
    throw std::runtime_error(std::string("cannot compare names: ") + u_errorName(status));
  }
  return skeleton.foldCase().findAndReplace(u"rn", u"m").findAndReplace(u"vv", u"w");
}

Look look_of(std::string_view text) {
  constexpr std::u16string_view kStandIns = u"i345789";
  constexpr std::u16string_view kStoodFor = u"leastbg";
  const icu::UnicodeString skeleton = confusable_skeleton(text);
  Look look;
  for (int i = 0; i < skeleton.length(); ++i) {
    const char16_t unit = skeleton[i];
    if (const std::size_t found = kStandIns.find(unit); found != kStandIns.npos) {
      look.letters += kStoodFor[found];
    } else if (u_isalnum(skeleton.char32At(i))) {
      look.letters += unit;
    } else if ((U_GET_GC_MASK(unit) & (U_GC_M_MASK | U_GC_CF_MASK)) == 0) {
      look.word_edges.push_back(look.letters.size());
    }
  }
  look.word_edges.push_back(look.letters.size());
  return look;
}

// One letter added, dropped or replaced, or two swapped.
bool within_one_typo(std::u16string_view a, std::u16string_view b) {
  const auto same_start = std::ranges::mismatch(a, b).in1 - a.begin();
  a.remove_prefix(same_start);
  b.remove_prefix(same_start);
  const auto same_end =
      std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first - a.rbegin();
  a.remove_suffix(same_end);
  b.remove_suffix(same_end);
  return (a.size() <= 1 && b.size() <= 1) ||
         (a.size() == 2 && b.size() == 2 && a[0] == b[1] && a[1] == b[0]);
}

bool resembles(const Look& alias, std::u16string_view brand) {
  const std::u16string_view letters = alias.letters;
  if (brand.size() >= kShortestFoundInsideWords && letters.find(brand) != letters.npos) return true;
  for (auto start = alias.word_edges.begin(); start != alias.word_edges.end(); ++start) {
    for (auto end = start + 1; end != alias.word_edges.end(); ++end) {
      const std::u16string_view words = letters.substr(*start, *end - *start);
      if (words.size() > brand.size() + 1) break;
      if (brand.size() >= kShortestWithTypo ? within_one_typo(words, brand) : words == brand) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace

AliasRules::AliasRules(const Settings& settings)
    : wide_(settings.boolean("abuse.wide_aliases")),
      reserved_{".well-known/", "_pages/", "admin",   "api",    "api/",      "favicon.ico",
                "healthz",      "login",   "metrics", "readyz", "robots.txt"} {
  for (const std::string& name : settings.text_list("abuse.reserved_aliases")) {
    reserved_.insert(case_folded(name));
  }
  for (const std::string& name : settings.text_list("abuse.brands")) {
    if (brands_.emplace_back(name, look_of(name).letters).second.empty()) {
      settings.refuse("abuse.brands",
                      "cannot be used: the brand name \"" + name + "\" has no letter or digit");
    }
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
  if (origin != CodeOrigin::kAlias || brands_.empty()) return std::nullopt;
  const Look look = look_of(code);
  for (const auto& [name, letters] : brands_) {
    if (!resembles(look, letters)) continue;
    return refusal("brand_alias",
                   "resembles the protected name \"" + name + "\", so only an admin may use it");
  }
  return std::nullopt;
}

}  // namespace edgelink
