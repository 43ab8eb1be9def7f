#pragma once

#include <string_view>

#include "nginx-module/http/config.hpp"

namespace edgelink {

ngx_int_t declare_variables(ngx_conf_t* cf) noexcept;
ngx_int_t index_variables(ngx_conf_t* cf, MainConfig& config) noexcept;

struct AnswerVariables {
  std::string_view source, code, target, state, depends_on;
};

// The values must outlive the request. They are kept through error_page and other internal
// redirects, which a module's context is not.
void set_variables(ngx_http_request_t* r, const MainConfig& config,
                   const AnswerVariables& values) noexcept;

}  // namespace edgelink
