#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "common/code.hpp"
#include "nginx-module/http/config.hpp"

namespace edgelink {

// What follows the location's prefix in the decoded path.
inline std::optional<std::string_view> link_path(const ngx_http_request_t* r,
                                                 const LocationConfig& location) noexcept {
  std::string_view path = view(r->uri);
  const std::string_view prefix = location.prefix;
  if (prefix.empty() || !path.starts_with(prefix)) return std::nullopt;
  path.remove_prefix(prefix.size());
  if (!prefix.ends_with('/') && path.starts_with('/')) path.remove_prefix(1);
  return path;
}

// The code that the whole path spells, if it is one.
inline std::optional<RequestedCode> requested_code(std::string_view path,
                                                   const LocationConfig& location) noexcept {
  const std::optional<RequestedCode> requested = code_in_path(path);
  return requested && requested->preview && !location.preview ? std::nullopt : requested;
}

struct LinkRequest {
  ngx_http_request_t* r;
  const LocationConfig& location;
  std::optional<std::string_view> path;  // from link_path()
  HashedKey key;                         // with an empty code if the path holds none
  bool preview = false;
  bool is_on_alias = false;
  // The codes that were tried in vain. A link at any of them could change the answer.
  std::span<const RequestedCode> passed_over;
};

}  // namespace edgelink
