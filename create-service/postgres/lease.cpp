#include "create-service/postgres/lease.hpp"

#include <utility>

#include "create-service/base/crypto.hpp"

namespace edgelink {
namespace {

// ON CONFLICT locks the row, which is a write even if it changes nothing. So the first WHERE stops
// an instance that can see that the lease is held. The second decides between two that race.
constexpr const char* kTakeLease = R"(
    INSERT INTO leases AS old (name, holder, taken_at, held_until)
    SELECT $1, $2, now(), now() + $3::interval
    WHERE $4 OR NOT EXISTS (SELECT FROM leases
                            WHERE name = $1 AND holder IS DISTINCT FROM $2 AND is_held(leases))
    ON CONFLICT (name) DO UPDATE SET holder = $2, taken_at = now(), held_until = excluded.held_until
    WHERE $4 OR old.holder = $2 OR NOT is_held(old))";

}  // namespace

Lease::Lease(Database& database, std::string name, Duration length)
    : database_(database), name_(std::move(name)), holder_(random_text(12)), length_(length) {}

bool Lease::write(bool even_if_held) const {
  return query_without_flush(database_, kTakeLease, {name_, holder_, length_, even_if_held})
             .affected() == 1;
}

void Lease::release(Duration rest) const {
  query_without_flush(database_, R"(
      UPDATE leases SET holder = NULL, taken_at = now(), held_until = now() + $3::interval
      WHERE name = $1 AND holder = $2)",
                      {name_, holder_, rest});
}

bool is_lease_held(Connection& connection, const std::string& name) {
  return !connection.query("SELECT FROM leases WHERE name = $1 AND is_held(leases)", {name})
              .empty();
}

Result query_without_flush(Database& database, std::string sql, Params params) {
  return database.connection()
      .batch({{"SELECT set_config('synchronous_commit', 'off', true)", {}},
              {std::move(sql), std::move(params)}})
      .back();
}

}  // namespace edgelink
