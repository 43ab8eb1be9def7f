#include "nginx-module/backends/postgres_pool.hpp"

#include <algorithm>

#include "common/hash.hpp"

namespace edgelink {
namespace {

constexpr std::int64_t kLookForPrimaryMs = 1000;

// Nobody writes to a replaced primary, so its address and its head together identify it.
std::int64_t fingerprint_of(const PostgresConnection& connection) {
  return static_cast<std::int64_t>(hash_bytes(connection.server().label, connection.head_seq()));
}

}  // namespace

PostgresPool::PostgresPool(PostgresContext context, const std::vector<PostgresServer>& servers,
                           LogPosition& log)
    : context_(std::move(context)), log_(log) {
  // Among primaries of different databases the first wins, so edgelink_postgres goes first.
  for (const bool replicas : {false, true}) {
    for (const PostgresServer& server : servers) {
      if (server.listed_as_replica == replicas) connections_.emplace_back(context_, server);
    }
  }
  search_.set(kLookForPrimaryMs);
}

bool PostgresPool::belongs_to(const PostgresConnection& connection, Tier tier) const noexcept {
  if (connection.is_primary() != (tier == Tier::kPrimary)) return false;
  if (connection.is_primary() && fingerprint_of(connection) == log_.stale_primary) return false;
  return !connection.server().listed_as_replica || !connection.is_ready() ||
         is_our_database(connection.database_id());
}

// Only edgelink_postgres can move an edge to another database. A new zone has none yet, and takes a
// replica's word for it only when that server agrees or cannot be asked.
bool PostgresPool::is_our_database(std::int64_t database_id) const noexcept {
  if (const std::int64_t known = log_.lineage.database_id(); known != 0)
    return database_id == known;
  return std::ranges::none_of(connections_, [&](const auto& connection) {
    return !connection.server().listed_as_replica &&
           (connection.is_ready() ? connection.database_id() != database_id
                                  : connection.is_connecting());
  });
}

bool PostgresPool::has(Tier tier) const noexcept {
  return tier == Tier::kPrimary || std::ranges::any_of(connections_, [](const auto& connection) {
           return connection.server().listed_as_replica || !connection.is_primary();
         });
}

bool PostgresPool::has_primary() const noexcept {
  return std::ranges::any_of(connections_, [&](const auto& connection) {
    return connection.is_ready() && belongs_to(connection, Tier::kPrimary);
  });
}

bool PostgresPool::accepts(Tier tier) const noexcept {
  return std::ranges::any_of(connections_, [&](const auto& connection) {
    // The primary can answer whatever a replica can, so while it is up nobody waits for a connect.
    return belongs_to(connection, tier) &&
           (connection.is_ready() || (connection.is_connecting() && !has_primary()));
  });
}

// After a failover the old primary may come back still calling itself one. Writes go to the new
// one, so that has the higher head. Polling the old one would empty the zone, as it lacks changes
// that were applied. So the zone remembers it, and avoids it even while the new one is silent.
PostgresConnection* PostgresPool::primary() noexcept {
  PostgresConnection* best = nullptr;
  for (PostgresConnection& connection : connections_) {
    if (!connection.is_ready() || !belongs_to(connection, Tier::kPrimary)) continue;
    PostgresConnection* behind = &connection;
    if (best == nullptr || connection.is_ahead_of(*best)) std::swap(best, behind);
    // A primary that died with unreplicated commits is ahead of its successor too. So the one
    // ahead must also have replied more recently, which shows that it is alive.
    if (behind != nullptr && best->is_ahead_of(*behind) &&
        best->replied_at_ms() > behind->replied_at_ms()) {
      log_.stale_primary = fingerprint_of(*behind);
    }
  }
  return best;
}

void PostgresPool::look_for_primary() {
  search_.set(context_.loop.jitter.shorten(kLookForPrimaryMs, 50));
  const bool is_found = has_primary();
  for (PostgresConnection& connection : connections_) {
    if (connection.server().listed_as_replica) continue;
    is_found ? connection.follow_name(log_.cursor) : connection.look_for_primary();
  }
}

std::int64_t PostgresPool::round_trip_ms() const noexcept {
  std::int64_t longest = 0;
  for (const PostgresConnection& connection : connections_) {
    longest = std::max(longest, connection.round_trip_ms());
  }
  return longest;
}

PostgresConnection* PostgresPool::idle(Tier tier) noexcept {
  if (tier == Tier::kPrimary) {
    PostgresConnection* connection = primary();
    return connection != nullptr && connection->is_idle() ? connection : nullptr;
  }
  for (std::size_t tried = 0; tried < connections_.size(); ++tried) {
    PostgresConnection& connection = connections_[next_replica_++ % connections_.size()];
    if (connection.is_idle() && belongs_to(connection, tier)) return &connection;
  }
  return nullptr;
}

}  // namespace edgelink
