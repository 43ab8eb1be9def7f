#include "tests/harness/redis.hpp"

#include <hiredis/hiredis.h>

#include <memory>
#include <stdexcept>

#include "common/text.hpp"
#include "tests/harness/text.hpp"
#include "tests/harness/wait.hpp"

namespace edgelink::test {
namespace {

RedisValue value_of(const redisReply& reply) {
  RedisValue value{.integer = reply.integer,
                   .is_nil = reply.type == REDIS_REPLY_NIL,
                   .is_error = reply.type == REDIS_REPLY_ERROR};
  if (reply.str != nullptr) value.text.assign(reply.str, reply.len);
  if (reply.type == REDIS_REPLY_INTEGER) value.text = std::to_string(reply.integer);
  for (std::size_t i = 0; i < reply.elements; ++i) {
    value.elements.push_back(value_of(*reply.element[i]));
  }
  return value;
}

RedisValue send_command(redisContext& context, const Arguments& arguments) {
  std::vector<const char*> words;
  std::vector<std::size_t> sizes;
  for (const std::string& argument : arguments) {
    words.push_back(argument.data());
    sizes.push_back(argument.size());
  }
  const std::unique_ptr<void, decltype(&freeReplyObject)> reply(
      context.err != 0
          ? nullptr
          : redisCommandArgv(&context, static_cast<int>(words.size()), words.data(), sizes.data()),
      freeReplyObject);
  if (!reply) throw std::runtime_error("Redis " + arguments.at(0) + ": " + context.errstr);
  return value_of(*static_cast<const redisReply*>(reply.get()));
}

std::string credentials_in_url(const RedisOptions& options) {
  if (options.password.empty()) return "";
  return percent_encoded(options.user) + ":" + percent_encoded(options.password) + "@";
}

std::string listening_settings(const RedisOptions& options, std::uint16_t port) {
  std::string text = options.ipv6 ? "bind ::1\n" : "bind 127.0.0.1\n";
  if (!options.tls) return text + "port " + std::to_string(port) + "\n";
  return text + "port 0\ntls-port " + std::to_string(port) + "\ntls-cert-file " +
         options.tls->cert_file + "\ntls-key-file " + options.tls->key_file +
         "\ntls-ca-cert-file " + options.tls->ca_file +
         "\ntls-auth-clients optional\ntls-replication yes\ntls-cluster yes\n";
}

std::string password_settings(const RedisOptions& options) {
  if (options.password.empty()) return "";
  const std::string for_replicas = "masterauth \"" + options.password + "\"\n";
  if (options.user.empty()) return for_replicas + "requirepass \"" + options.password + "\"\n";
  return for_replicas + "masteruser " + options.user + "\nuser default off\nuser " + options.user +
         " on \">" + options.password + "\" ~* &* +@all\n";
}

}  // namespace

std::string redis_url(const RedisOptions& options, const std::string& topology,
                      const std::vector<std::uint16_t>& ports, const std::string& path) {
  std::string url =
      (options.tls ? "rediss" : "redis") + topology + "://" + credentials_in_url(options);
  for (const std::uint16_t port : ports) {
    url += (options.ipv6 ? "[::1]:" : "127.0.0.1:") + std::to_string(port) + ",";
  }
  url.pop_back();
  return url + path + (options.tls ? "?ca_file=" + options.tls->ca_file : "");
}

std::string redis_url_for(std::uint16_t port) {
  return redis_url({}, "", {port});
}

Redis::Redis(RedisOptions options) : options_(std::move(options)) {
  const std::string for_data =
      "save \"\"\nmaxmemory-policy volatile-lru\nrepl-diskless-sync-delay 0\n";
  directory().write("redis.conf",
                    "dir " + directory().path() + "\nunixsocket " + socket_path() +
                        "\nunixsocketperm 777\n" + listening_settings(options_, port()) +
                        password_settings(options_) + (options_.sentinel ? "" : for_data) +
                        options_.settings + "\n");
  start();
}

std::string Redis::url() const {
  return redis_url(options_, "", {port()});
}

std::string Redis::unix_url() const {
  return "unix://" + credentials_in_url(options_) + socket_path();
}

std::string Redis::socket_path() const {
  return directory().path("redis.sock");
}

RedisValue Redis::command(const Arguments& arguments) const {
  const timeval patience{.tv_sec = kPatience.count() / 1000};
  const std::unique_ptr<redisContext, decltype(&redisFree)> context(
      redisConnectUnix(socket_path().c_str()), redisFree);
  if (context->err == 0) redisSetTimeout(context.get(), patience);
  if (!options_.password.empty()) {
    send_command(*context,
                 {"AUTH", options_.user.empty() ? "default" : options_.user, options_.password});
  }
  return send_command(*context, arguments);
}

std::string Redis::info(const std::string& field) const {
  for (const std::string& line : lines_of(command({"INFO", "ALL"}).text)) {
    std::string_view rest = line;
    if (take_until(rest, ':') == field) return std::string(trimmed(rest));
  }
  return "";
}

long long Redis::calls(const std::string& command_name) const {
  const std::string statistics = info("cmdstat_" + command_name);  // "calls=3,usec=..."
  return statistics.empty() ? 0 : std::stoll(statistics.substr(statistics.find('=') + 1));
}

void Redis::start() {
  Arguments arguments{"redis-server", directory().path("redis.conf")};
  if (options_.sentinel) arguments.emplace_back("--sentinel");
  launch(arguments, {}, [&] {
    return contains(process().out(),
                    options_.sentinel ? "Sentinel ID is" : "eady to accept connections");
  });
}

void Redis::stop() {
  kill();
}

void Redis::restart() {
  stop();
  start();
}

void Redis::save_snapshot() const {
  const RedisValue reply = command({"SAVE"});
  if (reply.is_error) throw std::runtime_error(reply.text);
}

void Redis::replicate(const Redis& primary) const {
  command({"REPLICAOF", options_.ipv6 ? "::1" : "127.0.0.1", std::to_string(primary.port())});
  wait_until("the Redis replica is in sync", [&] {
    return info("master_link_status") == "up" && contains(primary.info("slave0"), "state=online");
  });
}

}  // namespace edgelink::test
