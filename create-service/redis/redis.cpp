#include "create-service/redis/redis.hpp"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <utility>

#include "common/redis_protocol.hpp"
#include "common/text.hpp"
#include "create-service/redis/redis_server.hpp"

namespace edgelink {
namespace {

// Each primary, under the last slot of each range that it serves. A slot that nobody serves goes to
// a neighbour, which says so. Outside a cluster, one primary has every slot.
using RedisLayout = std::map<std::size_t, std::shared_ptr<RedisServer>>;

std::vector<std::shared_ptr<RedisServer>> primaries_of(const RedisLayout& layout) {
  std::vector<std::shared_ptr<RedisServer>> primaries;
  for (const auto& [slot, server] : layout) {
    if (std::ranges::count(primaries, server) == 0) primaries.push_back(server);
  }
  return primaries;
}

// Some commands have their key at another place. For those the guess costs one MOVED.
std::size_t slot_of(const RedisCommand& command) {
  if (command.empty()) throw std::invalid_argument("a Redis command is empty");
  const std::size_t key = ascii_lower(command.front()).starts_with("eval") ? 3 : 1;
  return key < command.size() ? cluster_slot(command[key]) : 0;
}

}  // namespace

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
    if (address_.topology == RedisAddress::Topology::kSingle)
      layout_->emplace(kClusterSlots, seeds_[0]);
  }

  // Throws RedisUnavailable if no layout has ever been learnt.
  std::shared_ptr<const RedisLayout> layout(Redis::Timeout timeout) {
    if (address_.topology == RedisAddress::Topology::kSingle) return layout_;
    std::unique_lock lock(mutex_);
    // One caller asks. The others wait for it only if they have no earlier answer to go by.
    if (layout_->empty() && failure_.empty())
      asked_.wait_for(lock, timeout, [this] { return !is_asking_; });
    if (!is_asking_ && std::chrono::steady_clock::now() - asked_at_ >= lifetime_) {
      ask_for_layout(lock, timeout);
    }
    if (!layout_->empty()) return layout_;
    throw RedisUnavailable(failure_.empty() ? "Redis: timed out finding its primary" : failure_);
  }

  // A server failed or a slot moved, so the layout is soon asked for again.
  void doubt() {
    const std::lock_guard lock(mutex_);
    lifetime_ = kDoubtedLifetime;
  }

  std::shared_ptr<RedisServer> server_at(const RedisEndpoint& endpoint) {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<RedisServer>& server = servers_[endpoint.text()];
    if (!server) server = std::make_shared<RedisServer>(endpoint, greeting_);
    return server;
  }

  bool is_cluster() const { return address_.topology == RedisAddress::Topology::kCluster; }

 private:
  // A primary that was replaced while cut off goes on answering, so even a layout that works is
  // checked now and then.
  static constexpr Redis::Timeout kLifetime{5000};
  static constexpr Redis::Timeout kDoubtedLifetime{100};

  // The seeds, and in a cluster the primaries too. The first that answers is asked first next time.
  void ask_for_layout(std::unique_lock<std::mutex>& lock, Redis::Timeout timeout) {
    std::vector<std::shared_ptr<RedisServer>> servers = seeds_;
    if (is_cluster()) std::ranges::copy(primaries_of(*layout_), std::back_inserter(servers));
    is_asking_ = true;
    lock.unlock();
    RedisLayout found;
    std::string failure;
    for (const auto& server : servers) {
      try {
        found = ask(*server, timeout);
        const auto seed = std::ranges::find(seeds_, server);
        if (seed != seeds_.end()) std::iter_swap(seeds_.begin(), seed);
        break;
      } catch (const std::exception& error) {
        failure = error.what();
      }
    }
    lock.lock();
    is_asking_ = false;
    asked_.notify_all();
    asked_at_ = std::chrono::steady_clock::now();
    lifetime_ = found.empty() ? kDoubtedLifetime : kLifetime;
    failure_ = failure;
    if (!found.empty()) layout_ = std::make_shared<RedisLayout>(std::move(found));
    std::erase_if(servers_, [&, primaries = primaries_of(*layout_)](const auto& entry) {
      return std::ranges::count(seeds_, entry.second) == 0 &&
             std::ranges::count(primaries, entry.second) == 0;
    });
  }

  RedisLayout ask(RedisServer& server, Redis::Timeout timeout) {
    const RedisCommand question =
        is_cluster() ? RedisCommand{"CLUSTER", "SLOTS"}
                     : RedisCommand{"SENTINEL", "get-master-addr-by-name", address_.primary_name};
    const RedisReply reply = server.exchange({question}, timeout).front();
    if (reply.is_error()) throw server.failure(reply.text);
    if (!is_cluster()) {
      const std::vector<RedisReply>& words = reply.elements;
      const auto port = parse_number<std::uint16_t>(words.size() == 2 ? words[1].text : "");
      if (!port) throw server.failure("Sentinel knows no primary named " + address_.primary_name);
      return {{kClusterSlots, server_at({words[0].text, *port})}};
    }
    RedisLayout layout;
    for (const SlotRange& range : parse_cluster_slots(reply, server.endpoint().host)) {
      layout[range.last] = server_at(range.primary);
    }
    if (layout.empty()) throw server.failure("its slot map is empty or malformed");
    layout.emplace(kClusterSlots, layout.begin()->second);
    return layout;
  }

  const RedisAddress address_;
  const RedisGreeting greeting_;
  std::vector<std::shared_ptr<RedisServer>> seeds_;  // only the caller that is asking changes it

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<RedisServer>> servers_;
  std::shared_ptr<RedisLayout> layout_ = std::make_shared<RedisLayout>();
  bool is_asking_ = false;
  std::condition_variable asked_;
  std::chrono::steady_clock::time_point asked_at_;
  Redis::Timeout lifetime_{0};
  std::string failure_;
};

Redis::Redis(RedisAddress address, std::function<void()> guard)
    : guard_(std::move(guard)), topology_(std::make_unique<RedisTopology>(std::move(address))) {}

Redis::~Redis() = default;

RedisReply Redis::run(const RedisCommand& command, Timeout timeout) {
  RedisReply reply = std::move(pipeline({command}, timeout).front());
  if (reply.is_error()) throw RedisError(reply.text);
  return reply;
}

std::vector<RedisReply> Redis::pipeline(const std::vector<RedisCommand>& commands,
                                        Timeout timeout) {
  constexpr int kMaxRedirects = 5;
  struct Batch {
    std::vector<RedisCommand> commands;
    std::vector<std::size_t> places;  // of their replies
  };
  guard_();
  const auto layout = topology_->layout(timeout);
  std::map<std::shared_ptr<RedisServer>, Batch> batches;
  const auto add = [&](const auto& server, const RedisCommand& command, std::size_t place) {
    batches[server].commands.push_back(command);
    batches[server].places.push_back(place);
  };
  for (std::size_t i = 0; i < commands.size(); ++i) {
    add(layout->lower_bound(slot_of(commands[i]))->second, commands[i], i);
  }

  std::vector<RedisReply> replies(commands.size());
  std::string failure;
  for (int round = 0; !batches.empty(); ++round) {
    if (round > kMaxRedirects) throw RedisUnavailable("Redis: its slots keep moving");
    for (const auto& [server, batch] : std::exchange(batches, {})) {
      try {
        std::vector<RedisReply> answers = server->exchange(batch.commands, timeout);
        for (std::size_t i = 0; i < answers.size(); ++i) {
          const std::size_t place = batch.places[i];
          const RedisReply& reply = replies[place] = std::move(answers[i]);
          if (!reply.is_error() || !topology_->is_cluster()) continue;
          if (auto moved = parse_redis_redirect(reply.text)) {
            if (moved->endpoint.host.empty()) moved->endpoint.host = server->endpoint().host;
            const auto holder = topology_->server_at(moved->endpoint);
            if (!moved->ask) topology_->doubt();
            // ASKING's reply goes to the same place, where the command's own then overwrites it.
            if (moved->ask) add(holder, {"ASKING"}, place);
            add(holder, commands[place], place);
          } else if (reply.text.starts_with("CLUSTERDOWN ") ||
                     reply.text.starts_with("TRYAGAIN ")) {
            failure = server->failure(reply.text).what();
          }
        }
      } catch (const RedisUnavailable& error) {
        failure = error.what();
      }
    }
  }
  if (failure.empty()) return replies;
  topology_->doubt();
  throw RedisUnavailable(failure);
}

std::vector<Redis::ServerReply> Redis::run_on_every_primary(const RedisCommand& command,
                                                            Timeout timeout) try {
  guard_();
  std::vector<ServerReply> replies;
  for (const auto& primary : primaries_of(*topology_->layout(timeout))) {
    replies.push_back({primary->endpoint(), primary->exchange({command}, timeout).front()});
  }
  return replies;
} catch (const RedisUnavailable&) {
  topology_->doubt();
  throw;
}

}  // namespace edgelink
