#pragma once

#include <optional>
#include <string_view>

#include "common/code.hpp"
#include "nginx-module/http/config.hpp"

namespace edgelink {

// The code that a request asks its location for.
inline std::optional<RequestedCode> requested_code(const ngx_http_request_t* r,
                                                   const LocationConfig& location) noexcept {
  std::string_view path = view(r->uri);
  const std::string_view prefix = *location.prefix;
  if (prefix.empty() || !path.starts_with(prefix)) return std::nullopt;
  path.remove_prefix(prefix.size());
  if (!prefix.ends_with('/') && path.starts_with('/')) path.remove_prefix(1);
  const std::optional<RequestedCode> requested = code_in_path(path);
  return requested && requested->preview && !*location.preview ? std::nullopt : requested;
}

struct LinkRequest {
  ngx_http_request_t* r;
  const LocationConfig& location;
  HashedKey key;  // with an empty code if the path holds none
  bool preview = false;
  bool is_second_try = false;  // with the shorter_code() of one that was not found
};

}  // namespace edgelink
