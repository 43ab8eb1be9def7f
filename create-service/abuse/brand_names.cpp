#include "create-service/abuse/brand_names.hpp"

#include <unicode/uchar.h>
#include <unicode/unistr.h>
#include <unicode/uspoof.h>

#include <algorithm>
#include <stdexcept>

namespace edgelink {
namespace {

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

BrandNames::BrandNames(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    brands_.push_back({name, look_of(name).letters});
    if (brands_.back().look.empty()) {
      throw std::invalid_argument("the brand name \"" + name + "\" has no letter or digit");
    }
  }
}

std::optional<std::string_view> BrandNames::resembled_by(std::string_view alias) const {
  if (brands_.empty()) return std::nullopt;
  const Look look = look_of(alias);
  const auto brand = std::find_if(brands_.begin(), brands_.end(),
                                  [&](const Brand& each) { return resembles(look, each.look); });
  if (brand == brands_.end()) return std::nullopt;
  return brand->name;
}

}  // namespace edgelink
