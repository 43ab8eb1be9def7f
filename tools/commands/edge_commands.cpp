#include <fmt/format.h>
#include <libpq-fe.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <memory>

#include "create-service/base/json.hpp"
#include "create-service/takedown/edge_credentials.hpp"
#include "create-service/takedown/edges.hpp"
#include "tools/commands/commands.hpp"

namespace edgelink {
namespace {

// On standard error, so that standard output is only the lines for NGINX, or JSON.
void print_steps(const std::vector<ManualStep>& steps) {
  for (const ManualStep& step : steps) {
    std::cerr << printable(step.where) << ":\n    " << step.what << '\n';
  }
}

// A conninfo value inside a quoted NGINX argument.
std::string conninfo_word(std::string_view value) {
  std::string word = "'";
  for (const char c : value) {
    if (c == '\'' || c == '\\') word += R"(\\)";
    if (c == '"' || c == '\\') word += '\\';
    word += c;
  }
  return word + "'";
}

// The service's own way to PostgreSQL, without its credentials.
std::string postgres_address(const std::string& conninfo) {
  constexpr std::array<std::string_view, 5> kKept{"host", "hostaddr", "port", "sslmode",
                                                  "sslrootcert"};
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(
      PQconninfoParse(conninfo.c_str(), nullptr), PQconninfoFree);
  std::string address;
  for (const PQconninfoOption* option = options.get();
       option != nullptr && option->keyword != nullptr; ++option) {
    if (option->val == nullptr || std::ranges::count(kKept, option->keyword) == 0) continue;
    address += fmt::format("{}={} ", option->keyword, conninfo_word(option->val));
  }
  // On the service's Unix socket, Debian's PostgreSQL takes no password.
  return address.starts_with("host") ? address : "host='127.0.0.1' " + address;
}

std::string redis_url(const RedisAddress& address, const EdgeCredentials& edge) {
  constexpr std::array kTopologies{"", "+sentinel", "+cluster"};
  const RedisEndpoint& first = address.endpoints.front();
  std::vector<std::string> servers(address.endpoints.size());
  std::ranges::transform(address.endpoints, servers.begin(), &RedisEndpoint::text);
  std::vector<std::string> options;
  if (address.database != 0) options.push_back(fmt::format("db={}", address.database));
  if (!address.ca_file.empty()) options.push_back("ca_file=" + address.ca_file);
  if (!address.tls_name.empty()) options.push_back("tls_name=" + address.tls_name);
  return fmt::format("{}{}://{}:{}@{}{}{}{}{}",
                     first.is_unix_socket() ? "unix"
                     : address.tls          ? "rediss"
                                            : "redis",
                     kTopologies.at(static_cast<std::size_t>(address.topology)), edge.user,
                     edge.redis_password, fmt::join(servers, ","),
                     address.primary_name.empty() ? "" : "/", address.primary_name,
                     options.empty() ? "" : "?", fmt::join(options, "&"));
}

std::string nginx_lines(Service& service, const std::string& name, const EdgeCredentials& edge) {
  const Settings& settings = service.settings();
  std::string lines =
      fmt::format("edgelink_name {};\nedgelink_postgres \"{}dbname={} user={} password={}\";\n",
                  name, postgres_address(settings.text("postgres")),
                  conninfo_word(service.database().query("SELECT current_database()")[0].text(0)),
                  edge.user, edge.postgres_password);
  if (service.redis() == nullptr) return lines;
  return lines + fmt::format("edgelink_redis \"{}\";\n",
                             redis_url(parse_redis_address(settings.text("redis")), edge));
}

void run_edges_add(Service& service, const Arguments& arguments) {
  const std::string& name = arguments.text("NAME");
  const std::string& redis = service.settings().text("redis");
  const EdgeCredentials edge =
      add_edge_credentials(service.database(), service.redis(),
                           redis.empty() ? 0 : parse_redis_address(redis).database, name);
  const std::string lines = nginx_lines(service, name, edge);
  if (arguments.has("--json")) {
    const auto with_redis = [&](const std::string& text) {
      return service.redis() != nullptr ? Json(text) : Json();
    };
    Json steps = Json::array();
    for (const ManualStep& step : edge.steps) {
      steps.push_back({{"where", step.where}, {"what", step.what}});
    }
    print_json({{"name", name},
                {"postgres_user", edge.user},
                {"postgres_password", edge.postgres_password},
                {"redis_user", with_redis(edge.user)},
                {"redis_password", with_redis(edge.redis_password)},
                {"redis_acl", with_redis(edge.redis_acl)},
                {"nginx", lines},
                {"steps", steps}});
  } else {
    std::cout << "# For the edge's http block. The passwords are not shown again.\n" << lines;
    if (service.redis() != nullptr) {
      std::cout << "# Redis does not replicate users, so each of its replicas needs this in "
                   "redis.conf:\n# "
                << edge.redis_acl << '\n';
    }
  }
  print_steps(edge.steps);
}

void run_edges_list(Service& service, const Arguments& arguments) {
  std::vector<EdgeStatus> edges = service.edges().observe();
  for (const std::string& name : edges_with_credentials(service.database())) {
    if (std::ranges::count(edges, name, &EdgeStatus::user) == 0)
      edges.push_back({.name = name, .user = name});
  }
  const std::int64_t links = service.edges().link_count();
  Json list = Json::array();
  std::vector<std::vector<std::string>> rows{{"NAME", "STATE", "CREDENTIALS", "BEHIND", "HOLDS"}};
  for (const EdgeStatus& edge : edges) {
    Json json = edge_json(edge, links);
    if (edge.heard_at == Time()) json.update({{"state", "unseen"}, {"heard_at", nullptr}});
    rows.push_back({edge.name, json["state"], json["credentials"],
                    edge.heartbeat ? fmt::format("{} ms", edge.behind.count()) : "-",
                    json["preload"].is_null()
                        ? "-"
                        : fmt::format("{:.0f}%", 100 * json["preload"]["share"].get<double>())});
    list.push_back(std::move(json));
  }
  arguments.has("--json") ? print_json({{"edges", list}}) : print_table(rows);
}

void run_edges_remove(Service& service, const Arguments& arguments) {
  const std::string& name = arguments.text("NAME");
  const RemovedCredentials removed =
      remove_edge_credentials(service.database(), service.redis(), name);
  bool was_known = service.edges().forget(name);
  for (const EdgeStatus& edge : service.edges().current()) {
    if (edge.name.starts_with(name + "@")) was_known |= service.edges().forget(edge.name);
  }
  if (!removed.existed && !was_known) throw std::runtime_error("no edge has that name");
  print_steps(removed.steps);
  std::cout << "Proofs no longer wait for " << printable(name)
            << ". Make sure that no visitor can reach it.\n";
  if (std::ranges::any_of(removed.steps, &ManualStep::was_refused)) throw ExitStatus{1};
}

}  // namespace

std::vector<Command> edge_commands() {
  const Option name{.name = "NAME", .help = "The edge's name.", .required = true};
  return {{.name = "edges add",
           .summary = "Give an edge credentials of its own, and print its lines for nginx.conf.",
           .details = "With them it can read links, and write only its clicks and its heartbeat. "
                      "Where a server refuses, this prints what to run there.",
           .options = {name, json_option()},
           .run = run_edges_add},
          {.name = "edges list",
           .summary = "List the edges, with their credentials and how far each is behind.",
           .options = {json_option()},
           .run = run_edges_list},
          {.name = "edges remove",
           .summary = "End an edge's credentials, and stop waiting for it in proofs.",
           .details = "It also forgets an edge that has no credentials of its own.",
           .options = {name},
           .run = run_edges_remove}};
}

}  // namespace edgelink
