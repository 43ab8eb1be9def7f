#include "nginx-module/backends/postgres_pool.hpp"

#include <algorithm>

namespace edgelink {

PostgresPool::PostgresPool(PostgresContext context, const std::vector<PostgresServer>& servers,
                           const LogPosition& log)
    : context_(std::move(context)), log_(log) {
  for (const PostgresServer& server : servers) {
    connections_.emplace_back(context_, server);
  }
}

bool PostgresPool::belongs_to(const PostgresConnection& connection, Tier tier) const noexcept {
  // Only edgelink_postgres can move an edge to another database.
  const std::int64_t database_id = log_.database_id;
  if (connection.server().listed_as_replica && connection.is_ready() && database_id != 0 &&
      connection.database_id() != database_id) {
    return false;
  }
  return connection.is_primary() == (tier == Tier::kPrimary);
}

bool PostgresPool::has(Tier tier) const noexcept {
  return tier == Tier::kPrimary || connections_.size() > 1;
}

bool PostgresPool::accepts(Tier tier) const noexcept {
  return std::any_of(connections_.begin(), connections_.end(), [&](const auto& connection) {
    // The primary can stand in for a replica that is still connecting; nothing can for the primary.
    return belongs_to(connection, tier) &&
           (connection.is_ready() || (tier == Tier::kPrimary && connection.is_expected()));
  });
}

// After a failover the old primary may come back still claiming the role. Writes go to the new one,
// so its head is the further along.
PostgresConnection* PostgresPool::primary() noexcept {
  PostgresConnection* best = nullptr;
  for (PostgresConnection& connection : connections_) {
    if (!connection.is_ready() || !belongs_to(connection, Tier::kPrimary)) continue;
    if (best == nullptr || (connection.database_id() == best->database_id() &&
                            connection.head_seq() > best->head_seq())) {
      best = &connection;
    }
  }
  return best;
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
