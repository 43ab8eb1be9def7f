#include "tools/import/formats/sql_tokens.hpp"

#include "common/text.hpp"
#include "tools/import/text/cells.hpp"
#include "tools/import/text/text_lines.hpp"

namespace edgelink {
namespace {

bool is_word_byte(int byte) {
  const auto c = static_cast<char>(byte);
  return byte >= 0x80 || is_ascii_letter(c) || is_ascii_digit(c) || c == '_' || c == '$';
}

}  // namespace

bool SqlToken::is_keyword(std::string_view words) const {
  return kind == Kind::kWord && is_one_of(ascii_lower(text), words);
}

int SqlTokens::peek() {
  if (block_.empty()) block_ = input_.next_block();
  return block_.empty() ? kEndOfInput : static_cast<unsigned char>(block_.front());
}

int SqlTokens::take() {
  const int byte = peek();
  if (byte == kEndOfInput) return byte;
  block_.remove_prefix(1);
  if (byte == '\n' || (byte == '\r' && peek() != '\n')) ++line_;
  if (recorded_.size() <= kMaxRowBytes) recorded_ += static_cast<char>(byte);
  return byte;
}

void SqlTokens::keep(int byte) {
  if (token_.text.size() < kMaxRowBytes) token_.text += static_cast<char>(byte);
}

bool SqlTokens::skip_if_comment(int first) {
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
void SqlTokens::read_quoted(int quote) {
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

const SqlToken& SqlTokens::advance() {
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
    while (token_.kind == SqlToken::Kind::kWord && peek() != kEndOfInput && is_word_byte(peek())) {
      keep(take());
    }
    if (token_.text.starts_with(kUtf8Mark)) token_.text.erase(0, kUtf8Mark.size());
  }
  return token_;
}

}  // namespace edgelink
