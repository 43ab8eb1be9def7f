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

// "domain/code": the key as one unambiguous string.
inline std::string joined(LinkKey key) {
  std::string text;
  text.reserve(key.domain.size() + 1 + key.code.size());
  return text.append(key.domain).append(1, '/').append(key.code);
}

// The inverse of joined(). The result points into `text`.
inline LinkKey split_key(std::string_view text) {
  const std::size_t slash = text.find('/');
  return {text.substr(0, slash), text.substr(slash + 1)};
}

}  // namespace edgelink
