#include "nginx-module/http/variables.hpp"

#include <array>

#include "nginx-module/http/link_request.hpp"

namespace edgelink {
namespace {

void assign(ngx_http_variable_value_t& variable, std::string_view text) {
  variable = {.len = static_cast<unsigned>(text.size()),
              .valid = !text.empty(),
              .not_found = text.empty(),
              .data = borrowed(text).data};
}

// A variable's value before the module has answered. The code is known early, for limit_req.
ngx_int_t get_early(ngx_http_request_t* r, ngx_http_variable_value_t* variable, uintptr_t which) {
  const LocationConfig& location = location_config(r);
  const auto requested = requested_code(link_path(r, location).value_or(""), location);
  const std::array<std::string_view, 5> values{kSourceNames[index_of(Source::kNone)],
                                               requested ? requested->code : ""};
  assign(*variable, values[which]);
  variable->no_cacheable = 1;
  return NGX_OK;
}

constexpr std::array<std::string_view, 5> kVariables{
    "edgelink_source", "edgelink_code", "edgelink_target", "edgelink_state", "edgelink_depends_on"};

}  // namespace

ngx_int_t declare_variables(ngx_conf_t* cf) noexcept {
  for (std::size_t i = 0; i < kVariables.size(); ++i) {
    ngx_str_t name = borrowed(kVariables[i]);
    ngx_http_variable_t* declared = ngx_http_add_variable(cf, &name, 0);
    if (declared == nullptr) return NGX_ERROR;
    declared->get_handler = get_early;
    declared->data = i;
  }
  return NGX_OK;
}

ngx_int_t index_variables(ngx_conf_t* cf, MainConfig& config) noexcept {
  for (std::size_t i = 0; i < kVariables.size(); ++i) {
    ngx_str_t name = borrowed(kVariables[i]);
    config.variable_indexes[i] = ngx_http_get_variable_index(cf, &name);
    if (config.variable_indexes[i] == NGX_ERROR) return NGX_ERROR;
  }
  return NGX_OK;
}

void set_variables(ngx_http_request_t* r, const MainConfig& config,
                   const AnswerVariables& values) noexcept {
  const auto [source, code, target, state, depends_on] = config.variable_indexes;
  assign(r->variables[source], values.source);
  assign(r->variables[code], values.code);
  assign(r->variables[target], values.target);
  assign(r->variables[state], values.state);
  assign(r->variables[depends_on], values.depends_on);
}

}  // namespace edgelink
