#include "nginx-module/backends/redis_cluster.hpp"

#include <algorithm>
#include <array>
#include <optional>

namespace edgelink {
namespace {

constexpr int kMaxRedirects = 3;
constexpr std::size_t kMaxClusterNodes = 1000;
constexpr std::int64_t kClusterStartingMs = 2;
constexpr std::int64_t kClusterRetryMs = 200;
constexpr std::int64_t kClusterRefreshMs = 5000;

}  // namespace

RedisCluster::RedisCluster(const RedisContext& context)
    : context_(context), owners_(kClusterSlots), seeds_(context.server.address.endpoints) {
  refresh_.set(0);
}

bool RedisCluster::is_ready() const noexcept {
  return has_map_ && std::all_of(nodes_.begin(), nodes_.end(),
                                 [](const auto& node) { return node->is_ready(); });
}

bool RedisCluster::is_on_first_attempt() const noexcept {
  return nodes_.empty() || std::any_of(nodes_.begin(), nodes_.end(), [this](const auto& node) {
           return node->is_on_first_attempt() || (!has_map_ && node->is_ready());
         });
}

bool RedisCluster::send(RedisCommand command, RedisCallback done) {
  RedisConnection* owner = owners_[cluster_slot(command[command[0] == "MEMORY" ? 2 : 1])];
  if (owner == nullptr || !owner->is_ready()) {
    refresh_.set_within(kClusterRetryMs);
    return false;
  }
  return send_to(*owner, std::make_shared<PendingCommand>(
                             PendingCommand{{command.begin(), command.end()}, std::move(done)}));
}

bool RedisCluster::send_to(RedisConnection& node, const std::shared_ptr<PendingCommand>& pending) {
  const std::vector<std::string_view> command(pending->words.begin(), pending->words.end());
  return node.send(command, [this, &node, pending](const redisReply* reply) {
    if (reply != nullptr && reply->type == REDIS_REPLY_ERROR) {
      bool followed = false;
      guarded(ngx_cycle->log, [&] {
        const std::optional<RedisRedirect> redirect = parse_redis_redirect(text_of(*reply));
        followed = redirect && follow(*redirect, node, pending);
      });
      if (followed) return;
    }
    if (pending->done) pending->done(reply);
  });
}

// A new node takes no command until it has connected, so this one fails and later ones reach it.
bool RedisCluster::follow(const RedisRedirect& redirect, const RedisConnection& from,
                          const std::shared_ptr<PendingCommand>& pending) {
  if (++pending->redirects > kMaxRedirects || nodes_.size() >= kMaxClusterNodes) return false;
  RedisEndpoint endpoint = redirect.endpoint;
  if (endpoint.host.empty()) endpoint.host = from.endpoint().host;
  RedisConnection& node = node_at(endpoint);
  if (redirect.ask) {
    return node.send(std::array<std::string_view, 1>{"ASKING"}, {}) && send_to(node, pending);
  }
  owners_[redirect.slot] = &node;
  refresh_.set_within(kClusterRetryMs);
  return send_to(node, pending);
}

RedisConnection& RedisCluster::node_at(const RedisEndpoint& endpoint) {
  for (const auto& node : nodes_) {
    if (node->endpoint() == endpoint) return *node;
  }
  return *nodes_.emplace_back(
      std::make_unique<RedisConnection>(context_, endpoint, RedisConnection::Role::kAnyServer));
}

void RedisCluster::ask_for_map() {
  refresh_.set(is_ready() ? kClusterRefreshMs : kClusterRetryMs);
  for (std::size_t tried = 0; tried < nodes_.size(); ++tried) {
    RedisConnection& node = *nodes_[next_node_++ % nodes_.size()];
    const auto on_reply = [this, &node](const redisReply* reply) {
      if (reply == nullptr) return;
      const auto ranges = parse_cluster_slots(copy_reply(*reply), node.endpoint().host);
      if (!ranges.empty()) adopt_map(ranges);
    };
    if (node.send(std::array<std::string_view, 2>{"CLUSTER", "SLOTS"}, on_reply)) return;
  }
  for (const RedisEndpoint& seed : seeds_) {
    node_at(seed);
  }
  if (!has_map_ && is_on_first_attempt()) refresh_.set(kClusterStartingMs);
}

void RedisCluster::adopt_map(const std::vector<SlotRange>& ranges) {
  std::vector<RedisConnection*> owners(kClusterSlots);
  seeds_ = context_.server.address.endpoints;
  for (const SlotRange& range : ranges) {
    std::fill(owners.begin() + range.first, owners.begin() + range.last + 1,
              &node_at(range.primary));
    for (const RedisEndpoint& replica : range.replicas) {
      if (std::count(seeds_.begin(), seeds_.end(), replica) == 0) {
        seeds_.push_back(replica);
      }
    }
  }
  owners_ = std::move(owners);
  has_map_ = true;
  drop_idle_nodes_.post();
}

void RedisCluster::drop_idle_nodes() {
  for (std::size_t i = nodes_.size(); i-- > 0;) {
    if (std::find(owners_.begin(), owners_.end(), nodes_[i].get()) != owners_.end()) continue;
    const std::unique_ptr<RedisConnection> idle = std::move(nodes_[i]);
    nodes_.erase(nodes_.begin() + static_cast<std::ptrdiff_t>(i));
    idle->retire();
  }
}

}  // namespace edgelink
