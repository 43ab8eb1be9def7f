#pragma once

#include <string_view>

namespace edgelink {

// What a URL has after its host and port, such as "/go" for "https://s.example/go".
inline std::string_view url_path(std::string_view url) {
  const std::size_t start = url.find('/', url.find("://") + 3);
  return start == std::string_view::npos ? std::string_view() : url.substr(start);
}

// The host, with any port.
inline std::string_view url_authority(std::string_view url) {
  url.remove_suffix(url_path(url).size());
  return url.substr(url.find("://") + 3);
}

}  // namespace edgelink
