#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "nginx-module/backends/nginx.hpp"

// What becomes of an answer's headers when error_page hands the request on.
namespace edgelink {

struct EarlierAnswer {
  std::optional<std::int64_t> s_maxage;  // none unless an earlier answer had a lifetime
  bool was_cacheable = true;
  std::string_view tag;
};

// Removes the headers of an answer that the module gave before an internal redirect.
EarlierAnswer take_earlier_answer(ngx_http_request_t* r) noexcept;

// Keeps a 404's or 410's lifetimes off the answer of an application that error_page falls back to,
// which may be private.
void install_fallback_filter() noexcept;

}  // namespace edgelink
