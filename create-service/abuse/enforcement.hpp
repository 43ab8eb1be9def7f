#pragma once

#include "create-service/abuse/blocklists.hpp"
#include "create-service/abuse/link_scans.hpp"
#include "create-service/abuse/web_risk.hpp"
#include "create-service/base/files/progress.hpp"
#include "create-service/base/jobs.hpp"
#include "create-service/links/links.hpp"

namespace edgelink {

inline Counter recheck_disables{
    "edgelink_recheck_disables_total", "Links that a re-check disabled, by reason.", {"reason"}};

// Checks stored links against this process's blocks and blocklists, and against Web Risk.
struct Enforcement {
  Database& database;
  const Links& links;
  const Domains& domains;
  Blocks& blocks;
  Blocklists& blocklists;
  WebRisk& web_risk;

  // Disables the links that are listed or blocked, and returns the other live ones.
  std::vector<Link> disable_listed(const std::vector<Link>& page) const;

  // Disables the links that Web Risk names, and returns those that it could not be asked about.
  std::vector<Link> disable_reported(const std::vector<Link>& page) const;

  // Removes the domains' fallbacks that are listed or blocked, and optionally those Web Risk names.
  void remove_offending_fallbacks(bool asks_web_risk) const;

  // Disables the block's links and says how many. It gives up if the block is lifted meanwhile,
  // or when `goes_on`, which is told the count after each page, returns false.
  std::size_t sweep_block(const Block& block,
                          const std::function<bool(std::size_t)>& goes_on) const;

  struct Restoration {
    std::size_t restored = 0;
    std::size_t still_listed = 0;  // by another block, or by a blocklist
    Progress progress{"links restored", std::nullopt};
  };

  // Restores the links that the block disabled.
  void restore_under(const Block& block, const std::string& actor, Restoration& result) const;
  // Restores the links that the entry covers, and that a blocklist disabled.
  void restore_under(const BlocklistEntry& entry, const std::string& actor,
                     Restoration& result) const;
};

// The jobs that do so in the background.
std::vector<Job> recheck_jobs(const Settings& settings, const Enforcement& enforcement);

}  // namespace edgelink
