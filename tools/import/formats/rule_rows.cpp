#include "tools/import/formats/rule_rows.hpp"

#include <algorithm>
#include <unordered_set>

#include "common/hash.hpp"
#include "common/text.hpp"
#include "tools/import/formats/table_layout.hpp"
#include "tools/import/text/cells.hpp"

namespace edgelink {
namespace {

using Words = std::vector<std::string_view>;

Words words_before_comment(std::string_view line) {
  Words words;
  while (!(line = trimmed_cell(line)).empty() && !line.starts_with('#')) {
    words.push_back(line.substr(0, std::min(line.find_first_of(" \t"), line.find("\xC2\xA0"))));
    line.remove_prefix(words.back().size());
  }
  return words;
}

constexpr const char* kNotARedirect = "the rule is a rewrite or an error page, not a redirect";
constexpr std::size_t kMaxShadowingRules = 100'000;

bool is_netlify_status(std::string_view word) {
  return parse_number<unsigned>(word.substr(0, 3)) >= 200 &&
         (word.size() == 3 || word.substr(3) == "!");
}

bool is_netlify_pattern(std::string_view from) {
  return from.find('*') != from.npos || from.find("/:") != from.npos;
}

const char* fill_from_netlify(const Words& words, SourceRow& row) {
  if (is_netlify_pattern(words[0])) return "the source is a pattern, not one link";
  if (!words[1].starts_with('/') && !looks_like_url(words[1]) &&
      words[1].find('=') != words[1].npos) {
    return "the rule matches query parameters, which a link cannot";
  }
  const bool has_status = words.size() > 2 && is_netlify_status(words[2]);
  if (words.size() > (has_status ? 3 : 2)) {
    return "the rule has conditions (such as a role or a country), which cannot be kept";
  }
  if (has_status && !words[2].starts_with('3')) return kNotARedirect;
  if (has_status) row[Field::kStatus] = words[2].substr(0, 3);
  row.columns.set(Field::kStatus, has_status);
  row[Field::kForwardQuery] = "true";  // as Netlify does
  return "";
}

class RuleRows final : public RowSource {
 public:
  RuleRows(TextLines& lines, Format format) : lines_(lines), format_(format) {}

  bool next(SourceRow& row) override {
    TextLine line;
    Words words;
    while (words.empty()) {
      if (!lines_.next(line)) return false;
      words = words_before_comment(line.text);
    }
    row = {.line = line.number, .text = line.text};
    if (line.too_long || words.size() < 2) {
      row.fault = line.too_long ? kRowTooLong : "the line needs a source and a target";
      return true;
    }
    row[Field::kCode] = words[0];
    row[Field::kUrl] = words[1];
    if (format_ == Format::kNetlify) {
      row.fault = fill_from_netlify(words, row);
      refuse_if_shadowed(row);
    } else if (words.size() > 2) {
      row.fault = "the line has more than a key and a value; a comment starts with #";
    } else if (words[1].find("|http") != std::string_view::npos) {
      row.fault = "the value is a choice between several targets, which cannot be kept";
    }
    return true;
  }

 private:
  // Netlify takes the first rule that matches, so a redirect after a 410 was not live.
  void refuse_if_shadowed(SourceRow& row) {
    const std::uint64_t source = hash_bytes(trimmed(row[Field::kCode], "/"), 0);
    if (row.fault.empty() && shadowed_.contains(source)) {
      row.fault = "an earlier rule for the same source is a rewrite or an error page";
    } else if (row.fault == kNotARedirect && shadowed_.size() < kMaxShadowingRules) {
      shadowed_.insert(source);
    }
  }

  TextLines& lines_;
  Format format_;
  std::unordered_set<std::uint64_t> shadowed_;  // hashes, since a source may be long
};

}  // namespace

std::optional<Format> rule_format(const std::vector<TextLine>& sample, std::string_view file_name) {
  if (file_name.find("_redirects") != file_name.npos) return Format::kNetlify;
  std::size_t lines = 0;
  std::size_t rules = 0;
  bool netlify = false;
  for (const TextLine& line : sample) {
    const Words words = words_before_comment(line.text);
    if (words.empty()) continue;
    ++lines;
    if (words.size() < 2 || words[0].find_first_of(",;\"") != words[0].npos) continue;
    if (!looks_like_url(words[1]) && !words[1].starts_with('/')) continue;
    // Tabs after "example.com/x" are a spreadsheet's, and so are tabs before a third value.
    const bool from_path = words[0].starts_with('/') || looks_like_url(words[0]);
    const bool tabs = line.text.find('\t') != line.text.npos;
    if (tabs && !from_path && (words.size() > 2 || starts_with_host(words[0]))) continue;
    ++rules;
    netlify |= from_path &&
               (is_netlify_pattern(words[0]) || (words.size() > 2 && is_netlify_status(words[2])));
  }
  if (rules == 0 || rules * 2 < lines) return std::nullopt;
  return netlify ? Format::kNetlify : Format::kApache;
}

std::unique_ptr<RowSource> rule_rows(TextLines& lines, Format format) {
  return std::make_unique<RuleRows>(lines, format);
}

}  // namespace edgelink
