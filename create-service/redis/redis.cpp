#include "create-service/redis/redis.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "common/redis_protocol.hpp"
#include "common/text.hpp"
#include "create-service/redis/redis_server.hpp"

namespace edgelink {

constexpr int kMaxClusterRedirects = 5;
// A primary that was replaced while cut off goes on answering, so even a layout that works is
// checked now and then.
constexpr std::chrono::milliseconds kLayoutLifetime{5000};
constexpr std::chrono::milliseconds kDoubtedLayoutLifetime{100};

// Which primary holds which keys, at one moment.
struct RedisLayout {
  std::vector<std::shared_ptr<RedisServer>> primaries;  // never empty
  std::vector<std::uint16_t> primary_of_slot;           // empty outside a cluster
};

// Keeps the layout current by asking Sentinel or the cluster's nodes. Thread-safe.
class RedisTopology {
 public:
  explicit RedisTopology(RedisAddress address)
      : address_(std::move(address)),
        greeting_{.tls = make_redis_tls_context(address_),
                  .credentials = address_.credentials,
                  .database = address_.database,
                  .must_be_primary = address_.topology == RedisAddress::Topology::kSentinel} {
    const RedisGreeting sentinel{.tls = greeting_.tls,
                                 .credentials = address_.sentinel_credentials};
    for (const RedisEndpoint& endpoint : address_.endpoints) {
      seeds_.push_back(greeting_.must_be_primary ? std::make_shared<RedisServer>(endpoint, sentinel)
                                                 : server_at(endpoint));
    }
    if (address_.topology == RedisAddress::Topology::kSingle) {
      layout_ = std::make_shared<RedisLayout>(RedisLayout{.primaries = seeds_});
    }
  }

  bool is_cluster() const { return address_.topology == RedisAddress::Topology::kCluster; }

  // Throws RedisUnavailable if no layout has ever been learnt.
  std::shared_ptr<const RedisLayout> layout(Redis::Timeout timeout) {
    if (address_.topology == RedisAddress::Topology::kSingle) return layout_;
    if (is_refresh_due()) {
      std::unique_lock state(mutex_);
      const bool first_ever = !layout_ && last_failure_.empty();
      state.unlock();
      // One caller asks. The others wait for it only the first time, when they have no earlier
      // answer.
      const std::unique_lock turn(refreshing_, first_ever ? timeout : timeout.zero());
      if (turn && is_refresh_due()) refresh(timeout);
    }
    const std::lock_guard lock(mutex_);
    if (layout_) return layout_;
    throw RedisUnavailable(last_failure_.empty() ? "Redis: timed out finding its primary"
                                                 : last_failure_);
  }

  // A server failed or a slot moved, so the layout is soon asked for again.
  void doubt() {
    const std::lock_guard lock(mutex_);
    doubted_ = true;
  }

  std::shared_ptr<RedisServer> server_at(const RedisEndpoint& endpoint) {
    const std::lock_guard lock(mutex_);
    for (const auto& server : servers_) {
      if (server->endpoint() == endpoint) return server;
    }
    return servers_.emplace_back(std::make_shared<RedisServer>(endpoint, greeting_));
  }

 private:
  [[noreturn]] static void refuse_layout(const RedisServer& server, const std::string& reason) {
    throw RedisUnavailable("Redis at " + server.endpoint().text() + ": " + reason);
  }

  bool is_refresh_due() {
    const std::lock_guard lock(mutex_);
    return std::chrono::steady_clock::now() - refreshed_at_ >=
           (doubted_ ? kDoubtedLayoutLifetime : kLayoutLifetime);
  }

  std::vector<std::shared_ptr<RedisServer>> servers_to_ask() {
    std::vector<std::shared_ptr<RedisServer>> servers = seeds_;
    const std::lock_guard lock(mutex_);
    if (is_cluster() && layout_) {
      servers.insert(servers.end(), layout_->primaries.begin(), layout_->primaries.end());
    }
    return servers;
  }

  void refresh(Redis::Timeout timeout) {
    std::shared_ptr<const RedisLayout> found;
    std::string failure;
    for (const auto& server : servers_to_ask()) {
      try {
        found = std::make_shared<RedisLayout>(is_cluster() ? ask_cluster_node(*server, timeout)
                                                           : ask_sentinel(*server, timeout));
        const auto seed = std::find(seeds_.begin(), seeds_.end(), server);
        if (seed != seeds_.end()) std::iter_swap(seeds_.begin(), seed);
        break;
      } catch (const RedisUnavailable& error) {
        failure = error.what();
      }
    }
    const std::lock_guard lock(mutex_);
    refreshed_at_ = std::chrono::steady_clock::now();
    doubted_ = !found;
    last_failure_ = failure;
    if (found) layout_ = std::move(found);
    std::erase_if(servers_, [this](const auto& server) {
      return std::ranges::count(seeds_, server) == 0 &&
             (!layout_ || std::ranges::count(layout_->primaries, server) == 0);
    });
  }

  RedisLayout ask_sentinel(RedisServer& sentinel, Redis::Timeout timeout) {
    const RedisReply reply = sentinel.exchange(
        RedisCommand{"SENTINEL", "get-master-addr-by-name", address_.primary_name}, timeout);
    if (reply.is_error()) refuse_layout(sentinel, reply.text);
    const auto port = reply.elements.size() == 2
                          ? parse_number<std::uint16_t>(reply.elements[1].text)
                          : std::nullopt;
    if (!port) refuse_layout(sentinel, "Sentinel knows no primary named " + address_.primary_name);
    return {.primaries = {server_at({reply.elements[0].text, *port})}};
  }

  RedisLayout ask_cluster_node(RedisServer& node, Redis::Timeout timeout) {
    const RedisReply reply = node.exchange(RedisCommand{"CLUSTER", "SLOTS"}, timeout);
    if (reply.is_error()) refuse_layout(node, reply.text);
    // A slot that nobody serves goes to the first primary, which says so.
    RedisLayout layout{.primary_of_slot = std::vector<std::uint16_t>(kClusterSlots)};
    for (const SlotRange& range : parse_cluster_slots(reply, node.endpoint().host)) {
      const auto primary = server_at(range.primary);
      auto& primaries = layout.primaries;
      const auto index = std::find(primaries.begin(), primaries.end(), primary) - primaries.begin();
      if (std::cmp_equal(index, primaries.size())) primaries.push_back(primary);
      const auto slots = layout.primary_of_slot.begin();
      std::fill(slots + range.first, slots + range.last + 1, static_cast<std::uint16_t>(index));
    }
    if (layout.primaries.empty()) refuse_layout(node, "its slot map is empty or malformed");
    return layout;
  }

  const RedisAddress address_;
  const RedisGreeting greeting_;
  std::vector<std::shared_ptr<RedisServer>> seeds_;  // the one that answered last comes first
  std::timed_mutex refreshing_;                      // guards seeds_

  std::mutex mutex_;
  std::vector<std::shared_ptr<RedisServer>> servers_;
  std::shared_ptr<const RedisLayout> layout_;
  std::chrono::steady_clock::time_point refreshed_at_;
  bool doubted_ = true;
  std::string last_failure_;
};

namespace {

// Some commands have their key at another place. For those the guess costs one MOVED.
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
      batches_[layout->primaries[primary]].push_back({.index = index});
    }
    for (int round = 0; !batches_.empty(); ++round) {
      if (round > kMaxClusterRedirects) throw RedisUnavailable("Redis: its slots keep moving");
      for (const auto& [server, batch] : std::exchange(batches_, {})) {
        send(*server, batch);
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

  void send(RedisServer& server, const std::vector<Pending>& batch) {
    static const RedisCommand kAsking{"ASKING"};
    std::vector<const RedisCommand*> wire;
    for (const Pending& command : batch) {
      if (command.asking) wire.push_back(&kAsking);
      wire.push_back(&commands_[command.index]);
    }
    try {
      std::vector<RedisReply> replies = server.exchange(wire, timeout_);
      auto reply = replies.begin();
      for (const Pending& command : batch) {
        if (command.asking) ++reply;
        accept(server, command.index, std::move(*reply++));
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
        batches_[topology_.server_at(redirect->endpoint)].push_back({index, redirect->ask});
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
  std::map<std::shared_ptr<RedisServer>, std::vector<Pending>> batches_;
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
