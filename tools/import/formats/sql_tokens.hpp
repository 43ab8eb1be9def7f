#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "create-service/base/files/input_stream.hpp"

namespace edgelink {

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
  bool is_keyword(std::string_view words) const;
  bool ends_statement() const { return kind == Kind::kEnd || is(';'); }
};

// Splits MySQL's dialect into tokens and skips comments, in bounded memory. A dump may hold a whole
// table on one line.
class SqlTokens {
 public:
  explicit SqlTokens(LineReader& input) : input_(input) {}

  const SqlToken& current() const { return token_; }
  const SqlToken& advance();

  // The input is recorded, up to just over kMaxRowBytes, from the end of the current token.
  void start_recording() { recorded_.clear(); }
  const std::string& recorded() const { return recorded_; }

 private:
  static constexpr int kEndOfInput = -1;

  int peek();
  int take();
  bool skip_if_comment(int first);
  void read_quoted(int quote);
  void keep(int byte);

  LineReader& input_;
  std::string_view block_;
  std::uint64_t line_ = 1;
  SqlToken token_;
  std::string recorded_;
};

}  // namespace edgelink
