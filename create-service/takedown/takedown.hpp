#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/cdn/cdns.hpp"
#include "create-service/cdn/purge_status.hpp"
#include "create-service/links/domains/domains.hpp"
#include "create-service/links/link_row.hpp"
#include "create-service/takedown/edge_tracker.hpp"
#include "create-service/takedown/edges.hpp"
#include "create-service/takedown/record_writer.hpp"

namespace edgelink {

Json cdn_progress_json(const CdnProgress& cdn);

// How far a link's latest disable, restore, edit, erasure or purge has got.
struct Takedown {
  struct EdgeProgress {
    EdgeStatus edge;
    std::string_view state;  // "pending", "silent" or "done"
  };

  Link link;
  std::int64_t seq = 0;
  bool is_recent = false;        // edges have not yet had purge.delay to apply it
  std::string_view redis_state;  // "done", "unreachable" or "not_configured"
  std::string redis_error;
  std::vector<EdgeProgress> edges;
  std::vector<CdnProgress> cdns;

  bool is_complete() const;
};

// Finds out how far changes have got. Throws Unavailable.
struct Takedowns {
  Database& database;
  Redis* redis;
  const RecordWriter& records;
  Edges& edges;
  const Cdns& cdns;
  Duration purge_delay;

  // Rewrites the link's record in Redis if that is out of date.
  Takedown inspect(Link link) const;

  // For the changes to these codes up to `seq`, on each CDN that serves the domain.
  std::vector<CdnProgress> cdn_progress(const std::string& domain,
                                        const std::vector<std::string>& codes,
                                        std::int64_t seq) const;

 private:
  void inspect_redis_and_edges(std::int64_t database_id, Takedown& takedown) const;
};

// Errors and the names of edges and CDNs hold internal addresses, so only admins get them.
Json takedown_json(const Takedown& takedown, const Domains& domains, bool admin);

}  // namespace edgelink
