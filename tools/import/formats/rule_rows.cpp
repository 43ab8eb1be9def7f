#include <fnmatch.h>

#include <algorithm>
#include <regex>
#include <unordered_set>

#include "common/code.hpp"
#include "common/hash.hpp"
#include "common/text.hpp"
#include "create-service/base/json.hpp"
#include "tools/import/formats/readers.hpp"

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
constexpr const char* kPattern = "the source is a pattern, not one link";
constexpr const char* kConditional =
    "the rule has conditions (such as a role or a country), which cannot be kept";
constexpr std::size_t kMaxShadowingRules = 100'000;
constexpr std::size_t kMaxShadowingPatterns = 1000;
constexpr std::size_t kMaxVercelJsonBytes = std::size_t{16} << 20;

bool is_pattern(std::string_view from) {
  return mentions(from, "* /:");
}

// These servers take the first rule that matches, while an edge takes the longest code. So a rule
// that an earlier one hid at its source must not come to life here.
class FirstMatch {
 public:
  // For each rule that has no condition, in order. `source` has no wildcard at its end.
  void apply(std::string_view source, bool covers_subpaths, bool is_glob, SourceRow& row) {
    source = trimmed(source, "/");
    if (row.fault.empty() && is_hidden(source)) row.fault = "an earlier rule answers this source";
    if (refused_.size() + folders_.size() >= kMaxShadowingRules) return;
    if (!row.fault.empty()) refused_.insert(hash_bytes(source, 0));
    if (covers_subpaths) folders_.insert(hash_bytes(source, 0));
    if (is_glob && globs_.size() < kMaxShadowingPatterns && source.size() <= kMaxCodeBytes) {
      static const std::regex placeholder(R"((^|/):\w+(?=/|$))");
      globs_.emplace_back(std::regex_replace(std::string(source), placeholder, "$1*"),
                          covers_subpaths ? FNM_PATHNAME | FNM_LEADING_DIR : FNM_PATHNAME);
    }
  }

 private:
  bool is_hidden(std::string_view source) const {
    for (std::size_t end = 0; end != source.npos; end = source.find('/', end + 1)) {
      if (folders_.contains(hash_bytes(source.substr(0, end), 0))) return true;
    }
    return refused_.contains(hash_bytes(source, 0)) ||
           std::ranges::any_of(globs_, [path = std::string(source)](const auto& glob) {
             return ::fnmatch(glob.first.c_str(), path.c_str(), glob.second) == 0;
           });
  }

  // Hashes, since a source may be long.
  std::unordered_set<std::uint64_t> refused_;
  std::unordered_set<std::uint64_t> folders_;
  std::vector<std::pair<std::string, int>> globs_;  // the patterns, with their flags for fnmatch()
};

// For Netlify and Vercel, where `wildcard` may end a source, and `placeholder` a target. A rule
// with both only hands the rest of its path on, as a forwarding link does. Returns whether the
// source has the wildcard.
bool fill_ends(std::string_view from, std::string_view to, std::string_view wildcard,
               std::string_view placeholder, SourceRow& row) {
  const bool covers_subpaths = !wildcard.empty() && from.ends_with(wildcard);
  if (covers_subpaths) from.remove_suffix(wildcard.size());
  const bool forwards =
      covers_subpaths && to.ends_with(placeholder) && to.find_first_of("?#") == to.npos;
  if (forwards) to.remove_suffix(placeholder.size());
  if (covers_subpaths != forwards || is_pattern(from) ||
      (forwards && (from.empty() || is_pattern(to)))) {
    row.fault = kPattern;
  }
  row[Field::kCode] = from;
  row[Field::kUrl] = forwards && to.empty() ? "/" : to;
  row[Field::kForwardQuery] = "true";  // as both do
  if (forwards) row.set(Field::kForwardPath, "true");
  return covers_subpaths;
}

bool is_netlify_status(std::string_view word) {
  return parse_number<unsigned>(word.substr(0, 3)) >= 200 &&
         (word.size() == 3 || word.substr(3) == "!");
}

bool is_redirect_directive(const Line& line) {
  const Words words = words_before_comment(line.text);
  return words.size() > 2 &&
         is_one_of(ascii_lower(words[0]),
                   "redirect redirectpermanent redirecttemp redirectmatch") &&
         (words[1].find_first_of("/\"^") == 0 || words[2].find_first_of("/\"^") == 0);
}

class RuleRows {
 public:
  RuleRows(TextLines& lines, Format format) : lines_(lines), format_(format) {}

  bool operator()(SourceRow& row) {
    Line line;
    Words words;
    while (words.empty() || (format_ == Format::kHtaccess && is_other_directive(words))) {
      if (!lines_.next(line)) return false;
      words = words_before_comment(line.text);
    }
    row = {.line = line.number, .text = line.text, .is_unended = line.is_unended};
    if (line.too_long || words.size() < 2) {
      row.fault = line.too_long ? kRowTooLong : "the line needs a source and a target";
    } else if (format_ == Format::kNetlify) {
      fill_from_netlify(words, row);
    } else if (format_ == Format::kHtaccess) {
      fill_from_directive(words, row);
    } else if (words.size() > 2) {
      row.fault = "the line has more than a key and a value; a comment starts with #";
    } else if (mentions(words[1], "|http")) {
      row.fault = "the value is a choice between several targets, which cannot be kept";
    } else {
      row[Field::kCode] = words[0];
      row[Field::kUrl] = words[1];
    }
    return true;
  }

 private:
  void fill_from_netlify(const Words& words, SourceRow& row) {
    const bool has_status = words.size() > 2 && is_netlify_status(words[2]);
    if (!words[1].starts_with('/') && !looks_like_url(words[1]) && mentions(words[1], "=")) {
      row.fault = "the rule matches query parameters, which a link cannot";
    } else if (words.size() > (has_status ? 3 : 2)) {
      row.fault = kConditional;
    } else {
      const bool covers_subpaths = fill_ends(words[0], words[1], "/*", "/:splat", row);
      if (has_status) row.set(Field::kStatus, words[2].substr(0, 3));
      if (has_status && !words[2].starts_with('3')) row.fault = kNotARedirect;
      first_match_.apply(row[Field::kCode], covers_subpaths, is_pattern(row[Field::kCode]), row);
    }
  }

  // Notes the sections and the server that the redirects after it belong to.
  bool is_other_directive(const Words& words) {
    const std::string name = ascii_lower(trimmed(words[0], "<>"));
    constexpr std::string_view kNarrowing =
        "if elseif else location locationmatch directory directorymatch files filesmatch";
    if (is_one_of(name, kNarrowing)) ++narrowing_sections_;
    if (name.starts_with('/') && is_one_of(name.substr(1), kNarrowing)) --narrowing_sections_;
    if (name == "virtualhost") first_match_ = {};
    if (name == "/virtualhost") server_.clear();
    if (name == "servername" && words.size() > 1) server_ = trimmed(words[1], "\"");
    return !name.starts_with("redirect") && name != "rewriterule";
  }

  // "Redirect [status] /path URL". It covers the paths beneath, and hands their rest on.
  void fill_from_directive(Words words, SourceRow& row) {
    for (std::string_view& word : words) {
      word = trimmed(word, "\"");
    }
    const std::string name = ascii_lower(words[0]);
    std::string status = name == "redirectpermanent" ? "301" : "302";
    if (!words[1].starts_with('/')) {
      const std::string word = ascii_lower(words[1]);
      status = word == "permanent"  ? "301"
               : word == "temp"     ? "302"
               : word == "seeother" ? "303"
                                    : word;
      words.erase(words.begin() + 1);
    }
    if (name == "redirectmatch" || name == "rewriterule") {
      row.fault = kPattern;
    } else if (narrowing_sections_ != 0 || words.size() < 2) {
      row.fault = "the directive holds only within its section, which cannot be kept";
    } else {
      if (words.back().ends_with('\\')) {
        row.fault = "the directive goes on in the next line; put it on one";
      } else if (!status.starts_with('3')) {
        row.fault = kNotARedirect;
      } else if (words.size() != 3) {
        row.fault = "the directive needs one path and one target, without spaces";
      } else {
        row[Field::kShortLink] = server_ + std::string(words[1]);
        row[Field::kUrl] = words[2];
        row.set(Field::kStatus, status);
        row.set(Field::kForwardQuery, mentions(words[2], "?") ? "false" : "true");
        row.set(Field::kForwardPath, "true");
      }
      first_match_.apply(words[1], /*covers_subpaths=*/true, /*is_glob=*/false, row);
    }
  }

  TextLines& lines_;
  Format format_;
  FirstMatch first_match_;
  int narrowing_sections_ = 0;
  std::string server_;
};

std::vector<Json> vercel_redirects(TextLines& input) {
  std::string text;
  for (std::string_view block; !(block = input.bytes().next_block()).empty();) {
    text += block;
    if (text.size() > kMaxVercelJsonBytes) throw InputError("the file is over 16 MiB");
  }
  input.require_utf8(text, 1);
  // It may have been pasted with a comment or a code fence around it.
  text.erase(text.rfind('}') + 1).erase(0, text.find('{'));
  try {
    return parse_json(text).at("redirects").get<std::vector<Json>>();
  } catch (const std::exception& error) {
    throw InputError(std::string("the file is no vercel.json with redirects: ") + error.what());
  }
}

void fill_from_vercel(const Json& rule, FirstMatch& first_match, SourceRow& row) {
  if (!rule.value("has", Json()).empty() || !rule.value("missing", Json()).empty()) {
    row.fault = kConditional;
    return;
  }
  const auto from = rule.at("source").get<std::string>();
  // As in "/docs/:path*".
  const std::string rest =
      from.ends_with('*') ? from.substr(std::min(from.rfind("/:"), from.size())) : "";
  const bool covers_subpaths =
      fill_ends(from, rule.at("destination").get<std::string>(), rest, rest, row);
  if (mentions(row[Field::kCode], "( :")) row.fault = kPattern;
  row.set(Field::kStatus,
          std::to_string(rule.value("statusCode", rule.value("permanent", true) ? 308 : 307)));
  first_match.apply(row[Field::kCode], covers_subpaths, is_pattern(row[Field::kCode]), row);
}

}  // namespace

bool has_redirect_directives(const Sample& sample) {
  return std::ranges::any_of(sample, is_redirect_directive);
}

std::optional<Format> rule_format(const Sample& sample, std::string_view file_name) {
  if (file_name.find("_redirects") != file_name.npos) return Format::kNetlify;
  std::size_t lines = 0;
  std::size_t rules = 0;
  bool netlify = false;
  for (const Line& line : sample) {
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
    netlify |=
        from_path && (is_pattern(words[0]) || (words.size() > 2 && is_netlify_status(words[2])));
  }
  if (rules == 0 || rules * 2 < lines) return std::nullopt;
  return netlify ? Format::kNetlify : Format::kApache;
}

RowSource rule_rows(TextLines& lines, Format format) {
  return RuleRows(lines, format);
}

bool looks_like_vercel_json(std::string_view start) {
  constexpr std::string_view kMember = "\"redirects\"";
  const std::size_t member = start.find(kMember);
  const std::string_view first = trimmed(start);
  return (first.starts_with('{') || first.starts_with("//") || first.starts_with("```")) &&
         member != start.npos &&
         trimmed(start.substr(member + kMember.size()), " \t\r\n:").starts_with('[');
}

RowSource vercel_rows(TextLines& input) {
  return [rules = vercel_redirects(input), count = std::size_t{0},
          first_match = FirstMatch()](SourceRow& row) mutable {
    if (count == rules.size()) return false;
    const Json& rule = rules[count++];
    row = {.line = count, .text = json_text(rule)};
    try {
      fill_from_vercel(rule, first_match, row);
    } catch (const Json::exception&) {
      row.fault = "the redirect needs a source and a destination, as Vercel takes them";
    }
    return true;
  };
}

}  // namespace edgelink
