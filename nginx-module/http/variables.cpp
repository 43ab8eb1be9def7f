#include <array>

#include "nginx-module/http/module.hpp"
#include "nginx-module/http/reply.hpp"
#include "nginx-module/http/worker.hpp"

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
constexpr std::array<std::string_view, 6> kLinkStateNames{"",          "active",  "unknown",
                                                          "scheduled", "expired", "disabled"};

}  // namespace

ngx_int_t declare_variables(ngx_conf_t* cf) noexcept {
  for (std::size_t i = 0; i < kVariables.size(); ++i) {
    ngx_str_t name = borrowed(kVariables[i]);
    ngx_http_variable_t* declared = ngx_http_add_variable(cf, &name, 0);
    const ngx_int_t index = ngx_http_get_variable_index(cf, &name);
    if (declared == nullptr || index == NGX_ERROR) return NGX_ERROR;
    declared->get_handler = get_early;
    declared->data = i;
    main_config(cf).variable_indexes[i] = index;
  }
  return NGX_OK;
}

void set_variables(const LinkRequest& request, const Reply& reply,
                   std::string_view depends_on) noexcept {
  ngx_http_variable_value_t* variables = request.r->variables;
  const auto [source, code, target, state, inputs] = Worker::current().config.variable_indexes;
  assign(variables[source], kSourceNames[index_of(reply.source)]);
  assign(variables[code], request.key.key.code);
  assign(variables[target], reply.state == LinkState::kActive ? reply.target : "");
  assign(variables[state], kLinkStateNames[index_of(reply.state)]);
  assign(variables[inputs], depends_on);
}

}  // namespace edgelink
