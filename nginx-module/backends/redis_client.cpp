#include "nginx-module/backends/redis_client.hpp"

#include <algorithm>
#include <array>

#include "common/text.hpp"

namespace edgelink {
namespace {

using Role = RedisConnection::Role;

constexpr int kMaxRedirects = 3;
constexpr std::size_t kMaxClusterNodes = 1000;
// The time between requests for the map: at the start, after a fault, and while all is well.
constexpr std::int64_t kFirstMapMs = 2;
constexpr std::int64_t kRetryMapMs = 200;
constexpr std::int64_t kSentinelRefreshMs = 1000;
constexpr std::int64_t kClusterRefreshMs = 5000;

}  // namespace

RedisClient::RedisClient(const RedisContext& context)
    : context_(context), address_(context.server.address) {
  if (address_.topology == RedisAddress::Topology::kSingle) {
    owner_of_slot_ = {&node_at(address_.endpoints.front())};
    return;
  }
  for (const RedisEndpoint& endpoint : address_.endpoints) {
    (is_cluster() ? nodes_ : sentinels_)
        .push_back(std::make_unique<RedisConnection>(
            context, endpoint, is_cluster() ? Role::kAnyServer : Role::kSentinel));
  }
  refresh_.set(kFirstMapMs);
}

bool RedisClient::is_ready() const noexcept {
  return !owner_of_slot_.empty() && std::ranges::all_of(nodes_, &RedisConnection::is_ready);
}

bool RedisClient::is_on_first_attempt() const noexcept {
  if (!owner_of_slot_.empty())
    return std::ranges::any_of(nodes_, &RedisConnection::is_on_first_attempt);
  return std::ranges::any_of(map_sources(), [](const auto& source) {
    return source->is_ready() || source->is_on_first_attempt();
  });
}

bool RedisClient::send(RedisCommand command, RedisCallback done) {
  if (owner_of_slot_.empty()) return false;
  if (!is_cluster()) return owner_of_slot_[0]->send(command, std::move(done));
  RedisConnection* owner = owner_of_slot_[cluster_slot(command[command[0] == "MEMORY" ? 2 : 1])];
  if (owner == nullptr || !owner->is_ready()) {
    refresh_.set_within(kRetryMapMs);
    return false;
  }
  return send_to(*owner, std::make_shared<Redirectable>(
                             Redirectable{{command.begin(), command.end()}, std::move(done)}));
}

bool RedisClient::send_to(RedisConnection& node, const std::shared_ptr<Redirectable>& command) {
  const std::vector<std::string_view> words(command->words.begin(), command->words.end());
  return node.send(words, [this, &node, command](const redisReply* reply) {
    bool is_sent_on = false;
    if (reply != nullptr && reply->type == REDIS_REPLY_ERROR) {
      guarded(ngx_cycle->log, [&] { is_sent_on = follow_redirect(*reply, node, command); });
    }
    if (!is_sent_on && command->done) command->done(reply);
  });
}

// A new node takes no command until it has connected. So the first redirect to it fails.
bool RedisClient::follow_redirect(const redisReply& error, const RedisConnection& from,
                                  const std::shared_ptr<Redirectable>& command) {
  std::optional<RedisRedirect> redirect = parse_redis_redirect(text_of(error));
  if (!redirect || ++command->redirects > kMaxRedirects || nodes_.size() >= kMaxClusterNodes)
    return false;
  if (redirect->endpoint.host.empty()) redirect->endpoint.host = from.endpoint().host;
  RedisConnection& node = node_at(redirect->endpoint);
  if (redirect->ask) {
    return node.send(std::array<std::string_view, 1>{"ASKING"}, {}) && send_to(node, command);
  }
  owner_of_slot_[redirect->slot] = &node;
  refresh_.set_within(kRetryMapMs);
  return send_to(node, command);
}

RedisConnection& RedisClient::node_at(const RedisEndpoint& endpoint) {
  const auto known = std::ranges::find(nodes_, endpoint, &RedisConnection::endpoint);
  if (known != nodes_.end()) return **known;
  const Role role = sentinels_.empty() ? Role::kAnyServer : Role::kPrimary;
  return *nodes_.emplace_back(std::make_unique<RedisConnection>(context_, endpoint, role));
}

void RedisClient::ask_for_map() {
  const std::int64_t refresh_ms = is_cluster() ? kClusterRefreshMs : kSentinelRefreshMs;
  refresh_.set(is_ready() ? refresh_ms : kRetryMapMs);
  // Sentinels disagree during a failover, so one is kept for as long as its advice works.
  if (is_cluster() || !is_ready()) ++next_source_;
  std::vector<std::string_view> command{"SENTINEL", "get-master-addr-by-name",
                                        address_.primary_name};
  if (is_cluster()) command = {"CLUSTER", "SLOTS"};
  for (std::size_t tried = 0; tried < map_sources().size(); ++tried, ++next_source_) {
    RedisConnection& source = *map_sources()[next_source_ % map_sources().size()];
    const auto on_reply = [this, &source](const redisReply* reply) {
      if (!is_success(reply)) return;
      if (!is_cluster()) return on_primary_named(*reply);
      on_slots(parse_cluster_slots(copy_reply(*reply), source.endpoint().host));
    };
    if (source.send(command, on_reply)) return;
  }
  for (const RedisEndpoint& seed : seeds_) {
    node_at(seed);
  }
  if (owner_of_slot_.empty() && is_on_first_attempt()) refresh_.set(kFirstMapMs);
}

void RedisClient::on_primary_named(const redisReply& reply) {
  if (reply.type != REDIS_REPLY_ARRAY || reply.elements != 2) {
    ++next_source_;
    return faults_.fault("no primary is named " + address_.primary_name);
  }
  const auto port = parse_number<std::uint16_t>(text_of(*reply.element[1]));
  owner_of_slot_ = {&node_at({std::string(text_of(*reply.element[0])), port.value_or(0)})};
  drop_idle_nodes_.post();
}

void RedisClient::on_slots(const std::vector<SlotRange>& ranges) {
  if (ranges.empty()) return;
  std::vector<RedisConnection*> owners(kClusterSlots);
  seeds_ = address_.endpoints;
  for (const SlotRange& range : ranges) {
    std::fill(owners.begin() + range.first, owners.begin() + range.last + 1,
              &node_at(range.primary));
    seeds_.insert(seeds_.end(), range.replicas.begin(), range.replicas.end());
  }
  owner_of_slot_ = std::move(owners);
  drop_idle_nodes_.post();
}

// Retiring a node calls back, and that may add nodes. So this goes by index, from the end.
void RedisClient::drop_idle_nodes() {
  for (auto i = std::ssize(nodes_); i-- > 0;) {
    if (std::ranges::find(owner_of_slot_, nodes_[i].get()) != owner_of_slot_.end()) continue;
    const std::unique_ptr<RedisConnection> idle = std::move(nodes_[i]);
    nodes_.erase(nodes_.begin() + i);
    idle->retire();
  }
}

}  // namespace edgelink
