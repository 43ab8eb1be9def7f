#include "create-service/redis/redis.hpp"

#include <algorithm>
#include <optional>
#include <span>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "common/cluster_slots.hpp"
#include "common/text.hpp"
#include "create-service/redis/redis_topology.hpp"

namespace edgelink {
namespace {

constexpr int kMaxClusterRedirects = 5;

// A wrong guess, for a command whose key is elsewhere, costs one MOVED.
std::string_view first_key_of(const RedisCommand& command) {
  const std::size_t position = ascii_lower(command.front()).starts_with("eval") ? 3 : 1;
  return position < command.size() ? command[position] : std::string_view();
}

// One call's commands on their way to the servers that hold their keys.
class RedisDispatch {
 public:
  RedisDispatch(RedisTopology& topology, std::span<const RedisCommand> commands,
                Redis::Timeout timeout)
      : topology_(topology), commands_(commands), timeout_(timeout), replies_(commands.size()) {}

  std::vector<RedisReply> run() {
    const auto layout = topology_.layout(timeout_);
    for (std::size_t index = 0; index < commands_.size(); ++index) {
      if (commands_[index].empty()) throw std::invalid_argument("a Redis command is empty");
      const std::size_t primary =
          topology_.is_cluster()
              ? layout->primary_of_slot[cluster_slot(first_key_of(commands_[index]))]
              : 0;
      assign(layout->primaries[primary], {.index = index});
    }
    for (int round = 0; !shares_.empty(); ++round) {
      if (round > kMaxClusterRedirects) throw RedisUnavailable("Redis: its slots keep moving");
      for (const Share& share : std::exchange(shares_, {})) {
        send(share);
      }
    }
    if (failure_) throw RedisUnavailable(*failure_);
    return std::move(replies_);
  }

 private:
  struct Pending {
    std::size_t index = 0;
    bool asking = false;
  };
  struct Share {
    std::shared_ptr<RedisServer> server;
    std::vector<Pending> commands;
  };

  void assign(const std::shared_ptr<RedisServer>& server, Pending command) {
    auto share = std::find_if(shares_.begin(), shares_.end(),
                              [&](const Share& other) { return other.server == server; });
    if (share == shares_.end()) share = shares_.insert(share, {server, {}});
    share->commands.push_back(command);
  }

  void send(const Share& share) {
    static const RedisCommand kAsking{"ASKING"};
    std::vector<const RedisCommand*> wire;
    for (const Pending& command : share.commands) {
      if (command.asking) wire.push_back(&kAsking);
      wire.push_back(&commands_[command.index]);
    }
    try {
      std::vector<RedisReply> replies = share.server->exchange(wire, timeout_);
      auto reply = replies.begin();
      for (const Pending& command : share.commands) {
        if (command.asking) ++reply;
        accept(*share.server, command.index, std::move(*reply++));
      }
    } catch (const RedisUnavailable& error) {
      fail(error.what());
    }
  }

  void accept(const RedisServer& server, std::size_t index, RedisReply reply) {
    if (reply.is_error() && topology_.is_cluster()) {
      if (auto redirect = parse_redis_redirect(reply.text)) {
        if (redirect->endpoint.host.empty()) redirect->endpoint.host = server.endpoint().host;
        if (!redirect->ask) topology_.doubt();
        assign(topology_.server_at(redirect->endpoint), {index, redirect->ask});
        return;
      }
      if (reply.text.starts_with("CLUSTERDOWN ") || reply.text.starts_with("TRYAGAIN ")) {
        fail("Redis at " + server.endpoint().text() + ": " + reply.text);
      }
    }
    replies_[index] = std::move(reply);
  }

  void fail(std::string message) {
    topology_.doubt();
    failure_ = std::move(message);
  }

  RedisTopology& topology_;
  std::span<const RedisCommand> commands_;
  Redis::Timeout timeout_;
  std::vector<RedisReply> replies_;
  std::vector<Share> shares_;
  std::optional<std::string> failure_;
};

}  // namespace

Redis::Redis(RedisAddress address, std::function<void()> guard)
    : guard_(std::move(guard)), topology_(std::make_unique<RedisTopology>(std::move(address))) {}

Redis::~Redis() = default;

RedisReply Redis::run(const RedisCommand& command, Timeout timeout) {
  guard_();
  RedisReply reply = std::move(RedisDispatch(*topology_, {&command, 1}, timeout).run().front());
  if (reply.is_error()) throw RedisError(reply.text);
  return reply;
}

std::vector<RedisReply> Redis::pipeline(const std::vector<RedisCommand>& commands,
                                        Timeout timeout) {
  guard_();
  return RedisDispatch(*topology_, commands, timeout).run();
}

std::vector<Redis::ServerReply> Redis::run_on_every_primary(const RedisCommand& command,
                                                            Timeout timeout) {
  guard_();
  const auto layout = topology_->layout(timeout);
  std::vector<ServerReply> replies;
  try {
    for (const auto& primary : layout->primaries) {
      replies.push_back({primary->endpoint(), primary->exchange(command, timeout)});
    }
  } catch (const RedisUnavailable&) {
    topology_->doubt();
    throw;
  }
  return replies;
}

}  // namespace edgelink
