#include "common/click_visit.hpp"

#include <algorithm>

#include "common/text.hpp"

namespace edgelink {
namespace {

constexpr std::array<char, 256> kHostCharacters = [] {
  std::array<char, 256> table{};
  for (const char c : std::string_view("abcdefghijklmnopqrstuvwxyz0123456789-._")) {
    table[static_cast<unsigned char>(c)] = c;
  }
  for (char c = 'A'; c <= 'Z'; ++c) {
    table[static_cast<unsigned char>(c)] = ascii_lower(c);
  }
  return table;
}();

// The character in lower case, or 0 if no host name has it.
char host_character(char c) {
  return kHostCharacters[static_cast<unsigned char>(c)];
}

}  // namespace

Country parse_country(std::string_view text) noexcept {
  if (text.size() != 2) return {};
  Country country{};
  for (std::size_t i = 0; i < 2; ++i) {
    const char letter = ascii_lower(text[i]);
    if (letter < 'a' || letter > 'z') return {};
    country[i] = static_cast<char>(letter - 'a' + 'A');
  }
  // What CDNs send when they do not know.
  if (country == Country{'X', 'X'} || country == Country{'Z', 'Z'}) return {};
  return country;
}

std::string_view referrer_host(std::string_view referer, ReferrerBuffer& buffer) noexcept {
  if (referer.empty()) return {};
  const std::size_t scheme_end = referer.substr(0, 32).find("://");
  if (scheme_end == std::string_view::npos) return kUnreadableReferrer;
  referer.remove_prefix(scheme_end + 3);

  std::size_t length = 0;
  for (const std::size_t most = std::min(referer.size(), buffer.size()); length < most; ++length) {
    buffer[length] = host_character(referer[length]);
    if (buffer[length] == 0) break;
  }
  // Only a port may follow the host, so that a user name is never taken for one.
  std::size_t end = length;
  if (end < referer.size() && referer[end] == ':') {
    end = referer.find_first_not_of("0123456789", end + 1);
  }
  if (end < referer.size() && referer[end] != '/' && referer[end] != '?' && referer[end] != '#') {
    return kUnreadableReferrer;
  }
  if (length > 0 && buffer[length - 1] == '.') --length;
  return length == 0 ? kUnreadableReferrer : std::string_view(buffer.data(), length);
}

bool is_referrer_host(std::string_view host) noexcept {
  if (host == kUnreadableReferrer) return true;
  return host.size() <= kMaxReferrerBytes && std::all_of(host.begin(), host.end(), [](char c) {
           return c != 0 && host_character(c) == c;
         });
}

}  // namespace edgelink
