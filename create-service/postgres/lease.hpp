#pragma once

#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// How instances take turns at a job. A lease lapses by itself, so a killed instance holds the
// others up for its `length` at most. A stalled one may go on after that, so a lease only spares
// work: what is done under it must be safe to do twice.
//
// Each object is a holder of its own. Each call borrows a connection, and may throw Unavailable.
class Lease {
 public:
  Lease(Database& database, std::string name, Duration length);

  // Takes or renews it. Returns false while another holds it, or the job rests.
  bool take() const { return write(/*even_if_held=*/false); }

  // Gives it back, and lets nobody take it for `rest`. Does nothing if it has gone to another.
  void release(Duration rest = {}) const;

  // Takes it from whoever holds it. For a lease that only shows that some instance runs a job.
  void seize() const { write(/*even_if_held=*/true); }

 private:
  bool write(bool even_if_held) const;

  Database& database_;
  std::string name_;
  std::string holder_;
  Duration length_;
};

// Whether the lease is held, or its job rests.
bool is_lease_held(Connection& connection, const std::string& name);

// Runs a statement without waiting for its commit to reach the disk or a replica. For bookkeeping
// whose loss only makes work be done again.
Result query_without_flush(Database& database, std::string sql, Params params);

}  // namespace edgelink
