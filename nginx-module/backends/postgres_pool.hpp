#pragma once

#include <deque>

#include "nginx-module/backends/postgres_connection.hpp"
#include "nginx-module/lookup/log_position.hpp"

namespace edgelink {

// One connection to each configured server, sorted into tiers by what each says that it is.
class PostgresPool {
 public:
  PostgresPool(PostgresContext context, const std::vector<PostgresServer>& servers,
               LogPosition& log);

  // Whether the tier has any server, well or not.
  bool has(Tier tier) const noexcept;
  // Whether the tier has a server that answers, or one worth waiting for.
  bool accepts(Tier tier) const noexcept;
  // Idle or not. Null if there is none.
  PostgresConnection* primary() noexcept;
  // Null if there is none. Replicas take turns.
  PostgresConnection* idle(Tier tier) noexcept;
  // To the furthest server.
  std::int64_t round_trip_ms() const noexcept;

 private:
  bool belongs_to(const PostgresConnection& connection, Tier tier) const noexcept;
  bool is_our_database(std::int64_t database_id) const noexcept;
  bool has_primary() const noexcept;
  void look_for_primary();

  const PostgresContext context_;
  LogPosition& log_;
  std::deque<PostgresConnection> connections_;
  std::size_t next_replica_ = 0;
  Timer search_{[this] { look_for_primary(); }};
};

}  // namespace edgelink
