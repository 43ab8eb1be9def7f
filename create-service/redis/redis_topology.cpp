#include "create-service/redis/redis_topology.hpp"

#include <algorithm>
#include <utility>

#include "common/cluster_slots.hpp"
#include "common/text.hpp"

namespace edgelink {
namespace {

// A primary that was replaced while cut off goes on answering, so even a layout that works is
// checked now and then.
constexpr std::chrono::milliseconds kLayoutLifetime{5000};
constexpr std::chrono::milliseconds kDoubtedLayoutLifetime{100};

[[noreturn]] void refuse_layout(const RedisServer& server, const std::string& reason) {
  throw RedisUnavailable("Redis at " + server.endpoint().text() + ": " + reason);
}

}  // namespace

RedisTopology::RedisTopology(RedisAddress address)
    : address_(std::move(address)),
      greeting_{.tls = make_redis_tls_context(address_),
                .credentials = address_.credentials,
                .database = address_.database,
                .must_be_primary = address_.topology == RedisAddress::Topology::kSentinel} {
  const RedisGreeting sentinel{.tls = greeting_.tls, .credentials = address_.sentinel_credentials};
  for (const RedisEndpoint& endpoint : address_.endpoints) {
    seeds_.push_back(greeting_.must_be_primary ? std::make_shared<RedisServer>(endpoint, sentinel)
                                               : server_at(endpoint));
  }
  if (address_.topology == RedisAddress::Topology::kSingle) {
    layout_ = std::make_shared<RedisLayout>(RedisLayout{.primaries = seeds_});
  }
}

std::shared_ptr<const RedisLayout> RedisTopology::layout(std::chrono::milliseconds timeout) {
  if (address_.topology == RedisAddress::Topology::kSingle) return layout_;
  if (is_refresh_due()) {
    std::unique_lock state(mutex_);
    const bool first_ever = !layout_ && last_failure_.empty();
    state.unlock();
    // One caller asks. The others wait for it only while there is nothing else to go by.
    const std::unique_lock turn(refreshing_, first_ever ? timeout : timeout.zero());
    if (turn && is_refresh_due()) refresh(timeout);
  }
  const std::lock_guard lock(mutex_);
  if (layout_) return layout_;
  throw RedisUnavailable(last_failure_.empty() ? "Redis: timed out finding its primary"
                                               : last_failure_);
}

void RedisTopology::doubt() {
  const std::lock_guard lock(mutex_);
  doubted_ = true;
}

std::shared_ptr<RedisServer> RedisTopology::server_at(const RedisEndpoint& endpoint) {
  const std::lock_guard lock(mutex_);
  for (const auto& server : servers_) {
    if (server->endpoint() == endpoint) return server;
  }
  return servers_.emplace_back(std::make_shared<RedisServer>(endpoint, greeting_));
}

bool RedisTopology::is_refresh_due() {
  const std::lock_guard lock(mutex_);
  return std::chrono::steady_clock::now() - refreshed_at_ >=
         (doubted_ ? kDoubtedLayoutLifetime : kLayoutLifetime);
}

std::vector<std::shared_ptr<RedisServer>> RedisTopology::servers_to_ask() {
  std::vector<std::shared_ptr<RedisServer>> servers = seeds_;
  const std::lock_guard lock(mutex_);
  if (is_cluster() && layout_) {
    servers.insert(servers.end(), layout_->primaries.begin(), layout_->primaries.end());
  }
  return servers;
}

void RedisTopology::refresh(std::chrono::milliseconds timeout) {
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
  std::erase_if(servers_, [](const auto& server) { return server.use_count() == 1; });
}

RedisLayout RedisTopology::ask_sentinel(RedisServer& sentinel, std::chrono::milliseconds timeout) {
  const RedisReply reply = sentinel.exchange(
      RedisCommand{"SENTINEL", "get-master-addr-by-name", address_.primary_name}, timeout);
  if (reply.is_error()) refuse_layout(sentinel, reply.text);
  const auto port = reply.elements.size() == 2 ? parse_number<std::uint16_t>(reply.elements[1].text)
                                               : std::nullopt;
  if (!port) refuse_layout(sentinel, "Sentinel knows no primary named " + address_.primary_name);
  return {.primaries = {server_at({reply.elements[0].text, *port})}};
}

RedisLayout RedisTopology::ask_cluster_node(RedisServer& node, std::chrono::milliseconds timeout) {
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

}  // namespace edgelink
