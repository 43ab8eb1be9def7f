#include "nginx-module/backends/backend_config.hpp"

#include <libpq-fe.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <map>
#include <memory>
#include <stdexcept>

#include "common/redis_claim.hpp"
#include "common/text.hpp"

namespace edgelink {
namespace {

std::map<std::string, std::string> parse_conninfo(const std::string& conninfo) {
  char* raw_error = nullptr;
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> parsed(
      PQconninfoParse(conninfo.c_str(), &raw_error), &PQconninfoFree);
  const std::unique_ptr<char, decltype(&PQfreemem)> error(raw_error, &PQfreemem);
  if (!parsed) {
    // libpq quotes its input.
    const bool may_hold_secret =
        conninfo.find("pass") != std::string::npos || conninfo.find('@') != std::string::npos;
    throw std::invalid_argument("bad connection string: " +
                                std::string(may_hold_secret || !error
                                                ? "expected key=value pairs or a postgresql:// URL"
                                                : trimmed(error.get())));
  }
  std::map<std::string, std::string> options;
  for (const PQconninfoOption* option = parsed.get(); option->keyword != nullptr; ++option) {
    if (option->val != nullptr) options[option->keyword] = option->val;
  }
  return options;
}

// Removes a comma-separated option. There is always at least one item, perhaps empty.
std::vector<std::string> take_list(std::map<std::string, std::string>& options, const char* name) {
  const std::string text = options[name];
  options.erase(name);
  std::vector<std::string> items;
  std::string_view rest = text;
  do {
    items.emplace_back(take_until(rest, ','));
  } while (!rest.empty());
  return items;
}

const std::string& item_for_host(const std::vector<std::string>& items, std::size_t host) {
  if (items.size() == 1) return items[0];
  if (host >= items.size()) throw std::invalid_argument("the hosts and ports do not pair up");
  return items[host];
}

ngx_ssl_t* make_tls_context(ngx_conf_t* cf, const RedisAddress& address) {
  auto& tls = make_in_pool<ngx_ssl_t>(cf->pool);
  tls.log = cf->log;
  ngx_pool_cleanup_t* cleanup = ngx_pool_cleanup_add(cf->pool, 0);
  if (cleanup == nullptr ||
      ngx_ssl_create(&tls, NGX_SSL_TLSv1_2 | NGX_SSL_TLSv1_3, nullptr) != NGX_OK) {
    throw std::invalid_argument("cannot set up TLS");
  }
  cleanup->handler = ngx_ssl_cleanup_ctx;
  cleanup->data = &tls;

  const auto require = [](int status, const std::string& what) {
    ERR_clear_error();
    if (status != 1) throw std::invalid_argument("cannot load " + what);
  };
  SSL_CTX_set_verify(tls.ctx, SSL_VERIFY_PEER, nullptr);
  // The output buffer may move between tries at one write.
  SSL_CTX_set_mode(tls.ctx, SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_ENABLE_PARTIAL_WRITE);
  if (address.ca_file.empty()) {
    require(SSL_CTX_set_default_verify_file(tls.ctx), "the system's root certificates");
  } else {
    require(SSL_CTX_load_verify_locations(tls.ctx, address.ca_file.c_str(), nullptr),
            "ca_file " + address.ca_file);
  }
  if (!address.cert_file.empty()) {
    require(SSL_CTX_use_certificate_chain_file(tls.ctx, address.cert_file.c_str()),
            "cert_file " + address.cert_file);
    require(SSL_CTX_use_PrivateKey_file(tls.ctx, address.key_file.c_str(), SSL_FILETYPE_PEM),
            "key_file " + address.key_file);
  }
  if (!address.tls_name.empty()) {
    require(X509_VERIFY_PARAM_set1_host(SSL_CTX_get0_param(tls.ctx), address.tls_name.c_str(), 0),
            address.tls_name);
  }
  return &tls;
}

}  // namespace

std::vector<PostgresServer> parse_postgres_servers(const std::string& conninfo,
                                                   const std::string& password) {
  std::map<std::string, std::string> options = parse_conninfo(conninfo);
  if (options.contains("service")) {
    throw std::invalid_argument("service= is not supported: libpq would block on its host name");
  }
  const std::vector<std::string> hosts = take_list(options, "host");
  const std::vector<std::string> addresses = take_list(options, "hostaddr");
  const std::vector<std::string> ports = take_list(options, "port");
  // Every host gets a connection, and says itself whether it is the primary.
  options.erase("target_session_attrs");
  options["client_encoding"] = "UTF8";
  options.try_emplace("gssencmode", "disable");  // GSSAPI blocks on DNS
  options.try_emplace("application_name", "edgelink-edge");
  if (!password.empty()) options["password"] = password;

  const auto named = options.find(options.contains("dbname") ? "dbname" : "user");
  const std::string database_name = named == options.end() ? "" : named->second;

  std::vector<PostgresServer> servers(std::max(hosts.size(), addresses.size()));
  for (std::size_t i = 0; i < servers.size(); ++i) {
    const std::string& host = options["host"] = item_for_host(hosts, i);
    const std::string& address = options["hostaddr"] = item_for_host(addresses, i);
    const std::string& port = options["port"] = item_for_host(ports, i);
    if (!port.empty() && parse_number<std::uint16_t>(port).value_or(0) == 0) {
      throw std::invalid_argument("a port must be from 1 to 65535");
    }
    const bool is_socket = host.starts_with('/') || host.starts_with('@');
    if (address.empty() && !is_socket) servers[i].host_to_resolve = host;
    servers[i].label = (host.empty() ? address : host) + ":" + (port.empty() ? "5432" : port);
    servers[i].address = postgres_address(servers[i].label, database_name);
    servers[i].options.assign(options.begin(), options.end());
  }
  return servers;
}

RedisServer parse_redis_server(ngx_conf_t* cf, std::string_view url) {
  RedisServer server{parse_redis_address(url)};
  if (server.address.tls) server.tls = make_tls_context(cf, server.address);
  return server;
}

}  // namespace edgelink
