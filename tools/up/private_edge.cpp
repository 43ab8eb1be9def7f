#include "tools/up/private_edge.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <stdexcept>

#include "common/text.hpp"
#include "create-service/base/embedded.hpp"
#include "create-service/base/urls/target_url.hpp"
#include "tools/up/ports.hpp"

namespace edgelink {
namespace {

std::string escaped_for_nginx(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return escaped;
}

// The template's server picks the domain by Host, but takes the whole path for the code. So a
// domain whose links start with a prefix needs a server of its own.
std::string servers_of_further_domains(const PrivateEdge& edge) {
  constexpr const char* kServer = R"(
    server {{
        listen 127.0.0.1:{port};
        server_name "{host}";
        location "{prefix}" {{ edgelink; }}
    }}
)";
  std::string servers;
  for (const Domain& domain : edge.domains) {
    const std::string root = domain.base_url + "/";
    const std::string prefix = percent_decoded(split_target(root).path_and_query);
    if (prefix == "/") continue;
    servers += fmt::format(kServer, fmt::arg("port", edge.port),
                           fmt::arg("host", escaped_for_nginx(domain.host)),
                           fmt::arg("prefix", escaped_for_nginx(prefix)));
  }
  return servers;
}

std::string nginx_config(const PrivateEdge& edge) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const rlim_t open_files = std::min<rlim_t>(files.rlim_max, 8192);
  const std::map<std::string_view, std::string> values{
      {"module", escaped_for_nginx(edge.module)},
      {"port", std::to_string(edge.port)},
      {"postgres", edge.postgres},
      {"redis", edge.redis},
      {"api", edge.api_url},
      {"welcome", "@welcome"},
      // Root has NGINX's workers run as another user, who may be barred from the folders above the
      // state's. So NGINX is started in that folder.
      {"state", geteuid() == 0 ? "/proc/self/cwd" : "state"},
      {"further_domains", servers_of_further_domains(edge)},
      {"open_files", std::to_string(open_files)},
      {"connections", std::to_string(open_files / 2)}};

  std::string config;
  for (std::string_view rest = embedded_file("tools/up/nginx.conf").value(); !rest.empty();) {
    config += take_until(rest, '@');
    if (!rest.empty()) config += values.at(take_until(rest, '@'));
  }
  return config;
}

}  // namespace

std::string find_module(const std::string& program) {
  const std::filesystem::path beside = std::filesystem::path(program).parent_path();
  std::string searched;
  for (const std::filesystem::path& folder :
       {beside, beside.parent_path() / "lib/nginx/modules", {"/usr/lib/nginx/modules"}}) {
    const std::filesystem::path module = folder / "ngx_http_edgelink_module.so";
    if (std::filesystem::exists(module)) return module;
    searched.append(searched.empty() ? "" : ", ").append(folder);
  }
  throw std::runtime_error("ngx_http_edgelink_module.so is in none of " + searched +
                           "; install libnginx-mod-http-edgelink");
}

void start_private_edge(Supervisor& supervisor, const Workspace& workspace,
                        const PrivateEdge& edge) {
  const std::string prefix = workspace.make_folder("nginx");
  const std::string config = workspace.write("nginx/nginx.conf", nginx_config(edge));
  Program nginx{.name = "nginx",
                .command = {"nginx", "-p", prefix, "-c", config, "-e", "stderr"},
                .stop_signal = SIGQUIT};
  nginx.options.directory = workspace.make_folder("nginx/state");
  supervisor.start(nginx, [&](pid_t master) {
    return port_is_listening(edge.port) && !children_of({master}).empty();
  });
}

void update_private_edge(const Workspace& workspace, const PrivateEdge& edge) {
  const std::string config = nginx_config(edge);
  const auto master = parse_number<pid_t>(trimmed(workspace.read("nginx/nginx.pid")));
  if (!master || config == workspace.read("nginx/nginx.conf")) return;
  workspace.write("nginx/nginx.conf", config);
  kill(*master, SIGHUP);
}

}  // namespace edgelink
