#pragma once

#include <map>

#include "create-service/links/domains/domains.hpp"
#include "tools/up/supervisor.hpp"

// The private PostgreSQL, Redis and NGINX of `edgelink up`. Each start returns once it is ready.
namespace edgelink {

// Listens for a moment on that loopback port, or for 0 on any free one, and returns its number.
std::uint16_t try_port(std::uint16_t port);

bool is_listening(std::uint16_t port);

std::string escaped_for_nginx(const std::string& text);

// Returns its conninfo, without user or password.
std::string start_postgres(Supervisor& supervisor, const Workspace& workspace,
                           const std::string& password);

// Returns its URL.
std::string start_redis(Supervisor& supervisor, const Workspace& workspace);

// Looks beside the program, then under its prefix, then where Debian's package puts it.
std::string find_module(const std::filesystem::path& program);

// nginx.conf, with each @name@ replaced by its value.
std::string nginx_config(std::map<std::string_view, std::string> values, const Domains& domains);

void start_nginx(Supervisor& supervisor, const Workspace& workspace, const std::string& config,
                 std::uint16_t port);

// Reloads NGINX if its configuration must change, as for a new domain whose links have a prefix.
void update_nginx(const Workspace& workspace, const std::map<std::string_view, std::string>& values,
                  const Domains& domains);

}  // namespace edgelink
