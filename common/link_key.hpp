#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace edgelink {

inline constexpr std::size_t kMaxDomainBytes = 253;

// Names one link. The default domain is the empty string. A domain never contains '/'.
struct LinkKey {
  std::string_view domain;
  std::string_view code;

  bool operator==(const LinkKey&) const = default;
};

inline void append_joined(std::string& text, LinkKey key) {
  text.append(key.domain).push_back('/');
  text.append(key.code);
}

// "domain/code": the key as one unambiguous string.
inline std::string joined(LinkKey key) {
  std::string text;
  append_joined(text, key);
  return text;
}

// The inverse of joined(). The result points into `text`.
inline LinkKey split_key(std::string_view text) {
  const std::size_t slash = text.find('/');
  return {text.substr(0, slash), text.substr(slash + 1)};
}

}  // namespace edgelink
