#include "create-service/links/find/list_cursor.hpp"

#include <algorithm>

#include "common/text.hpp"
#include "common/utf8.hpp"
#include "create-service/base/problem.hpp"

namespace edgelink {
namespace {

constexpr char kCursorVersion = '1';

Problem bad_cursor() {
  return bad_field("cursor", "is not a next_cursor from an earlier page");
}

}  // namespace

std::string encode_cursor(const ListPosition& position) {
  return kCursorVersion + to_hex(position.owner + '\0' + format_rfc3339(position.created_at) +
                                 '\0' + position.code + '\0' + position.domain);
}

ListPosition decode_cursor(std::string_view cursor) {
  if (!cursor.starts_with(kCursorVersion) || cursor.size() % 2 != 1) throw bad_cursor();
  std::string bytes;
  for (std::size_t i = 1; i < cursor.size(); i += 2) {
    const auto byte = parse_number<unsigned char>(cursor.substr(i, 2), 16);
    if (!byte) throw bad_cursor();
    bytes += static_cast<char>(*byte);
  }
  if (!is_utf8(bytes) || std::count(bytes.begin(), bytes.end(), '\0') != 3) throw bad_cursor();

  std::string_view rest = bytes;
  const std::string_view owner = take_until(rest, '\0');
  const auto created_at = parse_rfc3339(take_until(rest, '\0'));
  const std::string_view code = take_until(rest, '\0');
  if (!created_at) throw bad_cursor();
  return {std::string(owner), *created_at, std::string(code), std::string(rest)};
}

}  // namespace edgelink
