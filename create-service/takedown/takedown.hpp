#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/cdn/purge_status.hpp"
#include "create-service/links/domains/domains.hpp"
#include "create-service/links/link_row.hpp"
#include "create-service/takedown/edges.hpp"
#include "create-service/takedown/record_writer.hpp"
#include "create-service/takedown/redis_claimant.hpp"

namespace edgelink {

// How far a change has got: a link's latest disable, restore, edit, erasure or purge, or the latest
// change of the list of domains.
struct Takedown {
  struct EdgeProgress {
    EdgeStatus edge;
    std::string_view state;  // "pending", "silent" or "done"
  };

  std::optional<Link> link;
  std::int64_t seq = 0;
  std::string_view redis_state;  // "done", "unreachable" or "not_configured"
  std::string redis_error;
  std::vector<EdgeProgress> edges;
  std::vector<CdnProgress> cdns;
  std::string unpurged_cdn;  // the profile that an edge names, if no purger is set

  // Why something may still give the earlier answer, or "". It names no edge or address.
  std::string reason() const;
  bool is_complete() const { return reason().empty(); }
  // Whether waiting could change nothing more.
  bool is_settled() const;
};

// Finds out how far changes have got. Throws Unavailable.
struct Takedowns {
  Database& database;
  Redis* redis;
  const RecordWriter& records;
  Edges& edges;
  const Cdns& cdns;
  RedisClaimant* claimant;

  // Without a link, for the list of domains. Rewrites what Redis holds, if that may be out of date.
  Takedown inspect(std::optional<Link> link) const;

  // Empty unless this database may be a copy, whose settings name the original's CDNs.
  std::string refusal() const;
  // Purges every CDN until `stop`. A due purge is left to other instances for `standby`.
  void purge(const Settings& settings, const Domains& domains, Duration standby,
             const std::stop_token& stop) const;
};

// Errors and the names of edges and CDNs hold internal addresses, so only admins get them.
Json takedown_json(const Takedown& takedown, const Domains& domains, bool admin);

}  // namespace edgelink
