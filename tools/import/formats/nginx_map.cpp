#include <algorithm>

#include "common/text.hpp"
#include "tools/import/formats/readers.hpp"

namespace edgelink {
namespace {

bool opens_map(const Line& line) {
  const std::string_view text = trimmed(line.text);
  const std::size_t at = text.find("map");
  if (text.starts_with('#') || at == text.npos) return false;
  const bool starts_word = at == 0 || std::string_view(" \t{;").find(text[at - 1]) != text.npos;
  return starts_word && trimmed(text.substr(at + 3), " \t\"").starts_with('$');
}

// The variables in proxy_pass, fastcgi_pass and the like, with a space after each.
std::string proxied_variables(const Sample& sample) {
  std::string variables;
  for (const Line& line : sample) {
    const std::string_view text = std::string_view(line.text).substr(0, line.text.find('#'));
    const std::size_t directive = text.find("_pass ");
    const std::size_t start = text.find('$', directive);
    if (start == text.npos || start > text.find(';', directive)) continue;
    variables.append(text.substr(start, text.find_first_of("$/;\" ", start + 1) - start)) += ' ';
  }
  return variables;
}

struct NginxStatement {
  std::vector<std::string> words;
  std::uint64_t line = 0;
  std::string text;
  char end = '\0';  // ';', '{', '}', or NUL if the file or the row's limit came first
};

// NGINX's syntax: words, quotes, backslashes and comments. Unlike in NGINX, a quote ends with its
// line, so that a stray one costs only its own entry.
class NginxStatements {
 public:
  explicit NginxStatements(TextLines& lines) : lines_(lines) {}

  bool next(NginxStatement& statement) {
    statement = {};
    while (statement.text.size() <= kMaxRowBytes) {
      rest_ = trimmed_cell(rest_);
      if (rest_.empty() || rest_.starts_with('#')) {
        if (!lines_.next(line_)) return !statement.words.empty();
        rest_ = line_.text;
        continue;
      }
      if (statement.words.empty()) statement.line = line_.number;
      if (rest_.find_first_of(";{}") == 0) {
        statement.text += statement.end = rest_.front();
        rest_.remove_prefix(1);
        return true;
      }
      // A key and a value, then a new line: the semicolon is missing.
      if (statement.words.size() == 2 && statement.line != line_.number &&
          statement.words[0] != "map") {
        return true;
      }
      const std::string_view before = rest_;
      const bool closed = read_word(statement.words.emplace_back());
      if (!statement.text.empty()) statement.text += ' ';
      statement.text += before.substr(0, before.size() - rest_.size());
      if (!closed) return true;
    }
    return true;
  }

 private:
  bool read_word(std::string& word) {
    const char quote = rest_.find_first_of("\"'") == 0 ? rest_.front() : '\0';
    if (quote != '\0') rest_.remove_prefix(1);
    for (; !rest_.empty(); rest_.remove_prefix(1)) {
      const char c = rest_.front();
      if (quote != '\0' && c == quote) {
        rest_.remove_prefix(1);
        return true;
      }
      const bool ends = c == ' ' || c == '\t' || c == ';' || (c == '{' && !word.ends_with('$'));
      if (quote == '\0' && ends) break;
      if (c == '\\' && rest_.size() > 1) {
        rest_.remove_prefix(1);
        if (rest_.find_first_of("\"'\\") != 0) word += c;
      }
      word += rest_.front();
    }
    return quote == '\0';
  }

  TextLines& lines_;
  Line line_;
  std::string_view rest_;
};

bool is_map_setting(const std::vector<std::string>& words) {
  if (words.size() == 1) return is_one_of(words[0], "hostnames volatile");
  return words.size() == 2 && words[0] == "default" && !mentions(words[1], "/");
}

// Whether a map's first argument is the path, perhaps with its host. A variable that is not known
// here, such as $code, is taken to be a part of the path.
bool is_only_an_address(std::string_view matched) {
  constexpr std::string_view kNoPath =
      "host $scheme $server_ $status $request_method $ssl_ $upstream_ $sent_";
  return (mentions(matched, "uri") || !mentions(matched, kNoPath)) &&
         (mentions(matched, "$http_host") || !mentions(matched, "$http_")) &&
         !mentions(matched, "$arg $cookie_ $remote_ $geoip $query_string");
}

class NginxMapRows {
 public:
  NginxMapRows(TextLines& lines, const Sample& sample)
      : statements_(lines),
        has_blocks_(std::ranges::any_of(sample, opens_map)),
        in_map_(!has_blocks_),
        proxied_(has_blocks_ ? proxied_variables(lines.peek(SIZE_MAX)) : "") {}

  bool operator()(SourceRow& row) {
    for (NginxStatement statement; statements_.next(statement);) {
      const std::vector<std::string>& words = statement.words;
      if (statement.end == '{') {
        has_blocks_ = true;
        in_map_ = words.size() == 3 && words[0] == "map";
        if (in_map_) {
          matched_ = words[1];
          feeds_a_proxy_ = is_one_of(words[2], proxied_);
        }
        continue;
      }
      const bool is_entry = in_map_ && !words.empty() && !is_map_setting(words);
      if (statement.end == '}' && has_blocks_) in_map_ = false;
      if (!is_entry) continue;
      row = {.line = statement.line, .text = statement.text};
      row.fault = fill(statement, row);
      return true;
    }
    return false;
  }

 private:
  const char* fill(const NginxStatement& statement, SourceRow& row) const {
    if (statement.end != ';' || statement.words.size() != 2) {
      return "the entry must be a key, a value and a semicolon";
    }
    std::string_view key = statement.words[0];
    if (key == "include") return "the entry includes another file; import that one too";
    if (key == "default") return "the entry is a default for every other path, not one link";
    if (key.starts_with('~')) return "the key is a regular expression (a pattern), not one link";
    if (!is_only_an_address(matched_)) return "the map does not match on the request's path";
    if (feeds_a_proxy_) return "the map chooses a backend for proxy_pass, not a redirect";
    if (mentions(statement.words[1], "$")) {
      return "the value has NGINX variables, which cannot be kept";
    }
    if (key.starts_with('\\')) key.remove_prefix(1);
    row[mentions(matched_, "host") ? Field::kShortLink : Field::kCode] = key;
    row[Field::kUrl] = statement.words[1];
    return "";
  }

  NginxStatements statements_;
  bool has_blocks_;
  bool in_map_;
  std::string proxied_;
  bool feeds_a_proxy_ = false;
  std::string matched_;  // the map's first argument, such as $uri
};

}  // namespace

bool looks_like_nginx_map(const Sample& sample) {
  std::size_t lines = 0;
  std::size_t entries = 0;
  for (const Line& line : sample) {
    if (opens_map(line)) return true;
    std::string_view text = trimmed(line.text);
    if (text.starts_with('#')) continue;
    text = trimmed(text.substr(0, std::min(text.find(" #"), text.find("\t#"))));
    ++lines;
    if (text.ends_with(';') && text.find_first_of(" \t") < text.find_first_of(",;")) ++entries;
  }
  return entries * 2 > lines;
}

RowSource nginx_map_rows(TextLines& lines, const Sample& sample) {
  return NginxMapRows(lines, sample);
}

}  // namespace edgelink
