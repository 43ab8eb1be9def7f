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

// What a variable is before the module has answered. The code is known early, for limit_req.
template <std::string_view (*early_value)(const ngx_http_request_t*)>
ngx_int_t get_early(ngx_http_request_t* r, ngx_http_variable_value_t* variable,
                    uintptr_t /*data*/) {
  assign(*variable, early_value(r));
  variable->no_cacheable = 1;
  return NGX_OK;
}

std::string_view no_source(const ngx_http_request_t* /*r*/) {
  return kSourceNames[index_of(Source::kNone)];
}

std::string_view code_asked_for(const ngx_http_request_t* r) {
  return requested_code(r, location_config(r)).value_or(RequestedCode{}).code;
}

std::string_view no_target(const ngx_http_request_t* /*r*/) {
  return {};
}

struct Variable {
  std::string_view name;
  ngx_http_get_variable_pt get;
};

constexpr std::array<Variable, 3> kVariables{{{"edgelink_source", get_early<no_source>},
                                              {"edgelink_code", get_early<code_asked_for>},
                                              {"edgelink_target", get_early<no_target>}}};

}  // namespace

ngx_int_t declare_variables(ngx_conf_t* cf) noexcept {
  for (const Variable& variable : kVariables) {
    ngx_str_t name = borrowed(variable.name);
    ngx_http_variable_t* declared = ngx_http_add_variable(cf, &name, 0);
    if (declared == nullptr) return NGX_ERROR;
    declared->get_handler = variable.get;
  }
  return NGX_OK;
}

ngx_int_t index_variables(ngx_conf_t* cf, MainConfig& config) noexcept {
  for (std::size_t i = 0; i < kVariables.size(); ++i) {
    ngx_str_t name = borrowed(kVariables[i].name);
    config.variable_indexes[i] = ngx_http_get_variable_index(cf, &name);
    if (config.variable_indexes[i] == NGX_ERROR) return NGX_ERROR;
  }
  return NGX_OK;
}

void set_variables(ngx_http_request_t* r, const MainConfig& config, std::string_view source,
                   std::string_view code, std::string_view target) noexcept {
  const auto [source_index, code_index, target_index] = config.variable_indexes;
  assign(r->variables[source_index], source);
  assign(r->variables[code_index], code);
  assign(r->variables[target_index], target);
}

}  // namespace edgelink
