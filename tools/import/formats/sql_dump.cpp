#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "common/text.hpp"
#include "tools/import/formats/readers.hpp"

namespace edgelink {
namespace {

bool is_word_byte(int byte) {
  const auto c = static_cast<char>(byte);
  return byte >= 0x80 || is_ascii_letter(c) || is_ascii_digit(c) || c == '_' || c == '$';
}

struct SqlToken {
  enum class Kind {
    kEnd,
    kWord,    // a keyword, a name or a number
    kQuoted,  // a string or a quoted name, without its quotes and escapes
    kMark,    // one character, such as a comma
  };

  Kind kind = Kind::kEnd;
  std::string text;  // at most kMaxRowBytes of it
  std::uint64_t line = 0;

  bool is(char mark) const { return kind == Kind::kMark && text[0] == mark; }
  // `words` are in lower case, with spaces between them.
  bool is_keyword(std::string_view words) const {
    return kind == Kind::kWord && is_one_of(ascii_lower(text), words);
  }
  bool ends_statement() const { return kind == Kind::kEnd || is(';'); }
};

// Splits MySQL's dialect into tokens and skips comments, in bounded memory. A dump may hold a whole
// table on one line.
class SqlTokens {
 public:
  explicit SqlTokens(LineReader& input) : input_(input) {}

  const SqlToken& current() const { return token_; }

  const SqlToken& advance() {
    int byte = take();
    while (byte != kEndOfInput && (byte <= ' ' || skip_if_comment(byte))) {
      byte = take();
    }
    token_.kind = SqlToken::Kind::kEnd;
    token_.text.clear();
    token_.line = line_;
    if (byte == '\'' || byte == '"' || byte == '`') {
      read_quoted(byte);
    } else if (byte != kEndOfInput) {
      token_.kind = is_word_byte(byte) ? SqlToken::Kind::kWord : SqlToken::Kind::kMark;
      keep(byte);
      while (is_word_byte(byte) && is_word_byte(peek())) {
        keep(take());
      }
      if (token_.text.starts_with(kUtf8Mark)) token_.text.erase(0, kUtf8Mark.size());
    }
    return token_;
  }

  // The input is recorded, up to just over kMaxRowBytes, from the end of the current token.
  void start_recording() { recorded_.clear(); }
  const std::string& recorded() const { return recorded_; }

 private:
  static constexpr int kEndOfInput = -1;

  int peek() {
    if (block_.empty()) block_ = input_.next_block();
    return block_.empty() ? kEndOfInput : static_cast<unsigned char>(block_.front());
  }

  int take() {
    const int byte = peek();
    if (byte == kEndOfInput) return byte;
    block_.remove_prefix(1);
    if (byte == '\n' || (byte == '\r' && peek() != '\n')) ++line_;
    if (recorded_.size() <= kMaxRowBytes) recorded_ += static_cast<char>(byte);
    return byte;
  }

  bool skip_if_comment(int first) {
    if (first == '#' || (first == '-' && peek() == '-')) {
      for (const std::uint64_t line = line_; line == line_ && take() != kEndOfInput;) {
      }
      return true;
    }
    if (first != '/' || peek() != '*') return false;
    take();
    for (int byte = take(); byte != kEndOfInput && (byte != '*' || peek() != '/');) {
      byte = take();
    }
    take();
    return true;
  }

  // A quote that is never closed leaves no token, so that a cut file never yields a cut value.
  void read_quoted(int quote) {
    constexpr std::string_view kEscapes = "0bnrtZ";
    constexpr std::string_view kEscaped("\0\b\n\r\t\x1A", 6);
    for (int byte = take(); byte != kEndOfInput; byte = take()) {
      if (byte == quote && peek() != quote) {
        token_.kind = SqlToken::Kind::kQuoted;
        return;
      }
      if (byte == quote) {
        take();
      } else if (byte == '\\' && quote != '`') {
        byte = take();
        if (byte == '%' || byte == '_') keep('\\');  // MySQL keeps the backslash of these two
        const std::size_t escape = kEscapes.find(static_cast<char>(byte));
        if (escape != kEscapes.npos) byte = static_cast<unsigned char>(kEscaped[escape]);
      }
      keep(byte);
    }
  }

  void keep(int byte) {
    if (token_.text.size() < kMaxRowBytes) token_.text += static_cast<char>(byte);
  }

  LineReader& input_;
  std::string_view block_;
  std::uint64_t line_ = 1;
  SqlToken token_;
  std::string recorded_;
};

constexpr std::size_t kMaxTables = 100;
constexpr std::size_t kMaxNameBytes = 256;

// phpMyAdmin may write a column with a binary collation, as the keyword has, in hexadecimal.
std::string from_hex(std::string_view digits) {
  std::string escaped;
  for (std::size_t i = 0; i < digits.size(); i += 2) {
    escaped.append("%").append(digits.substr(i, 2));
  }
  return percent_decoded(escaped);
}

class SqlDumpRows {
 public:
  SqlDumpRows(TextLines& input, ColumnChoices choices, Warnings& warnings)
      : input_(input), tokens_(input.bytes()), choices_(std::move(choices)), warnings_(warnings) {}

  bool operator()(SourceRow& row) {
    row = {};
    if (std::exchange(cut_short_, false)) {
      row = {.line = tokens_.current().line,
             .fault = "the file is cut short: more rows should follow"};
      return true;
    }
    while (!in_values_) {
      tokens_.start_recording();
      const SqlToken& token = tokens_.advance();
      if (token.kind == SqlToken::Kind::kEnd) {
        if (!table_.empty()) return false;
        throw InputError(
            "the SQL file has no rows of YOURLS's table of links, whose name ends in url and "
            "whose columns include keyword and url");
      }
      if (token.is_keyword("set") || token.is(';')) read_time_zone();
      if (token.is_keyword("create")) read_create();
      if (token.is_keyword("insert replace")) read_insert(row);
      if (!row.fault.empty()) return true;
    }
    read_values(row);
    row.utc_offset = utc_offset_;
    // YOURLS puts a title on its pages as HTML, so there "&amp;" showed as "&".
    row[Field::kTitle] = without_html_entities(row[Field::kTitle]);
    return true;
  }

 private:
  // mysqldump writes this statement inside a comment that only MySQL runs. A comment has no tokens,
  // so the statement's text is searched.
  void read_time_zone() {
    while (!tokens_.current().ends_statement()) {
      tokens_.advance();
    }
    const std::string statement = ascii_lower(tokens_.recorded());
    const std::size_t at = statement.rfind("set time_zone");
    if (at == statement.npos) return;
    std::string_view value = std::string_view(statement).substr(at);
    take_until(value, '=');
    utc_offset_ = trimmed(value, " \t\r\n'\"*/;").substr(0, kMaxNameBytes);
  }

  // From the token before the name to the one after it. A database's name is dropped.
  std::string read_table_name() {
    while (tokens_.advance().is_keyword(
        "low_priority delayed high_priority ignore into if not exists")) {
    }
    std::string name = tokens_.current().text;
    while (tokens_.advance().is('.')) {
      name = tokens_.advance().text;
    }
    return name;
  }

  // The first word of each item in the brackets that start here, but for keys and constraints.
  Cells read_column_names() {
    Cells names;
    bool starts_item = true;
    for (int depth = 1; depth > 0 && !tokens_.advance().ends_statement();) {
      const SqlToken& token = tokens_.current();
      if (starts_item && names.size() < kMaxColumns &&
          !token.is_keyword("primary unique key index fulltext spatial constraint foreign check")) {
        names.push_back(token.text.substr(0, kMaxNameBytes));
      }
      if (token.is('(')) ++depth;
      if (token.is(')')) --depth;
      starts_item = depth == 1 && token.is(',');
    }
    tokens_.advance();
    return names;
  }

  void read_create() {
    if (!tokens_.advance().is_keyword("table")) return;
    std::string table = read_table_name();
    if (!tokens_.current().is('(')) return;
    Cells names = read_column_names();
    // Some tools define every table before they write any rows.
    if (created_.size() < kMaxTables && (holds_links(table, names) || holds_links(table, {}))) {
      created_[std::move(table)] = std::move(names);
    }
  }

  bool holds_links(const std::string& table, const Cells& names) const {
    if (names.empty()) return ascii_lower(table).ends_with("url");
    return choices_.chosen.empty() ? Columns(names, {}).has_columns("keyword url")
                                   : Columns(names, choices_).suffice();
  }

  void read_insert(SourceRow& row) {
    row.line = tokens_.current().line;
    const std::string table = read_table_name();
    Cells names = tokens_.current().is('(') ? read_column_names() : Cells{};
    if (names.empty() && created_.contains(table)) names = created_[table];
    if (!holds_links(table, names)) return;
    if (!table_.empty() && table != table_) {
      // A copy of the table, or another installation's, would mix old targets with today's.
      if (std::exchange(refused_table_, table) == table) return;
      row.fault = fmt::format("the table {} is skipped, since {} came first. Dump it on its own",
                              quoted_cell(table), quoted_cell(table_));
      return;
    }
    table_ = table;
    if (!tokens_.current().is_keyword("values value") || !tokens_.advance().is('(')) {
      row.fault = "the statement is not of the form INSERT INTO table VALUES (...)";
      return;
    }
    if (names.empty()) names = {"keyword", "url", "title", "timestamp", "ip", "clicks"};
    if (!columns_ || columns_->names() != names) {
      const Columns& columns = columns_.emplace(std::move(names), choices_);
      if (!columns.ambiguity().empty()) {
        throw InputError(fmt::format("in the table on line {}, {}", row.line, columns.ambiguity()));
      }
      columns.warn_of_unused(warnings_);
    }
    in_values_ = true;
  }

  // From the token before the value to the comma or bracket after it.
  std::string read_value(SourceRow& row) {
    std::string value;
    bool is_hex = false;
    while (!tokens_.advance().ends_statement()) {
      const SqlToken& token = tokens_.current();
      if (token.is(',') || token.is(')')) break;
      if (token.is('(')) row.fault = "the row has an expression in place of a value";
      if (token.is_keyword("x")) {
        is_hex = true;
      } else if (token.kind == SqlToken::Kind::kQuoted) {
        value += is_hex ? from_hex(token.text) : token.text;
      } else if (token.text.starts_with("0x")) {
        value += from_hex(std::string_view(token.text).substr(2));
      } else if (!token.is_keyword("null n") && !token.text.starts_with('_')) {  // _binary 'a'
        value += token.text;
      }
      value.resize(std::min(value.size(), kMaxRowBytes));
    }
    return value;
  }

  // From a row's opening bracket to the next row's, or to the statement's end.
  void read_values(SourceRow& row) {
    row.line = tokens_.current().line;
    tokens_.start_recording();
    Cells cells;
    do {
      std::string value = read_value(row);
      if (tokens_.recorded().size() <= kMaxRowBytes) cells.push_back(std::move(value));
    } while (tokens_.current().is(','));
    row.text = '(' + tokens_.recorded();
    if (row.text.size() > kMaxRowBytes) row.fault = kRowTooLong;
    if (row.fault.empty()) input_.require_utf8(row.text, row.line);
    const bool is_closed = tokens_.current().is(')');
    if (row.fault.empty() && is_closed) columns_->fill(cells, row);
    const bool has_comma = is_closed && tokens_.advance().is(',');
    in_values_ = has_comma && tokens_.advance().is('(');
    if (!is_closed) row.fault = "the row has no end: the file is cut short or damaged";
    const SqlToken& after = tokens_.current();
    cut_short_ = has_comma && after.kind == SqlToken::Kind::kEnd;
    const bool ends_well = after.ends_statement() || after.is_keyword("on");
    if (is_closed && !in_values_ && !ends_well) skip_to_next_row(row);
  }

  // Where a row's end is in doubt, so are its values. Later rows are not given up for that.
  void skip_to_next_row(SourceRow& row) {
    if (row.fault.empty()) row.fault = "the row is followed by neither another row nor a semicolon";
    while (!in_values_ && !tokens_.current().ends_statement()) {
      if (!tokens_.current().is(')')) {
        tokens_.advance();
      } else {
        in_values_ = tokens_.advance().is(',') && tokens_.advance().is('(');
      }
    }
  }

  TextLines& input_;
  SqlTokens tokens_;
  ColumnChoices choices_;
  Warnings& warnings_;
  std::map<std::string, Cells> created_;  // the columns of tables that may hold links
  std::string table_;                     // the one being imported
  std::string refused_table_;
  std::string utc_offset_;
  std::optional<Columns> columns_;
  bool in_values_ = false;
  bool cut_short_ = false;
};

}  // namespace

bool looks_like_sql(std::string_view start) {
  const std::string lower = ascii_lower(trimmed(start));
  for (std::string_view rest = lower; !rest.empty();) {
    const std::string_view line = trimmed(rest.substr(0, rest.find_first_of("\r\n")));
    rest = trimmed(rest.substr(line.size()));
    for (const std::string_view opening :
         {"insert into", "insert ignore into", "replace into", "create table", "create database",
          "drop table", "lock tables", "set names", "set sql_mode", "start transaction", "/*!",
          "/*m!", "-- mysql dump", "-- mariadb dump", "-- phpmyadmin", "-- adminer"}) {
      if (line.starts_with(opening)) return true;
    }
    // A table's rows may say anything, so the search ends at a line that could be one.
    if (!line.starts_with("--") && mentions(line, "http:// https://")) break;
  }
  return false;
}

RowSource sql_dump_rows(TextLines& input, ColumnChoices choices, Warnings& warnings) {
  return SqlDumpRows(input, std::move(choices), warnings);
}

}  // namespace edgelink
