#include "create-service/abuse/blocklists.hpp"
#include "create-service/abuse/enforcement.hpp"
#include "create-service/abuse/metrics.hpp"
#include "create-service/base/log.hpp"
#include "create-service/base/stop.hpp"
#include "create-service/postgres/lease.hpp"

namespace edgelink {
namespace {

constexpr Duration kRecheckLease = std::chrono::seconds(30);
constexpr Duration kWebRiskRetry = std::chrono::seconds(5);
constexpr std::size_t kLinksPerLookupBatch = 100;
constexpr std::size_t kLinksPerLocalBatch = 2000;
// A scan rests three times as long as it works.
constexpr int kScanRestFactor = 3;

// Asks Web Risk again for what it leaves unanswered. False if the job must stop before that is
// done.
bool recheck_links(const Enforcement& enforcement, std::string_view pass,
                   std::vector<StoredLink> links, const Lease& lease, const std::stop_token& stop) {
  abuse_metrics::rechecked_links.add({pass}, links.size());
  links = enforcement.disable_reported(enforcement.disable_listed(links));
  while (!links.empty()) {
    if (!pause_for(kWebRiskRetry, stop) || !lease.take()) return false;
    links = enforcement.disable_reported(links);
  }
  return true;
}

// A few new entries are looked up by host. Many, or changes made while the service was down, start
// a scan. One that is under way goes on and then round again, so frequent changes cannot starve it.
// `recorded` is the digest that this instance last wrote to the database, and `gains` are those
// that it has yet to deal with.
void recheck_gains(const Enforcement& enforcement, std::optional<std::int64_t>& recorded,
                   BlocklistGains& gains, const std::stop_token& stop) {
  Blocklists& lists = enforcement.blocklists;

  const std::int64_t digest = lists.digest();
  gains.add(lists.take_gains());
  if (gains.empty() && recorded == digest) return;
  for (const std::string& host : gains.hosts) {
    for_links_to_host(enforcement.database, host, [&](const std::vector<StoredLink>& links) {
      abuse_metrics::rechecked_links.add({"new_entries"}, links.size());
      enforcement.disable_listed(links);
      return !stop.stop_requested();
    });
    // The digest stays as it was, so the next start scans.
    if (stop.stop_requested()) return;
  }
  enforcement.database.query(
      "UPDATE recheck_progress SET blocklist_digest = $1, scan_passes = least(2, scan_passes + "
      "($2::boolean OR ($3::boolean AND blocklist_digest <> $4))::integer)",
      {digest, gains.too_many, !recorded && lists.is_configured(), lists.first_digest()});
  recorded = digest;
  gains = {};
}

// Holds every link against the lists, a page at a time.
void scan_all_links(const Enforcement& enforcement, const Lease& lease,
                    const std::stop_token& stop) {
  Database& database = enforcement.database;
  while (enforcement.blocklists.is_configured()) {
    // An instance that has not yet seen the newest lists would pass over what they name.
    const Result due = database.query(
        "SELECT scan_domain, scan_code FROM recheck_progress WHERE scan_passes > 0 AND "
        "blocklist_digest = $1",
        {enforcement.blocklists.digest()});
    if (due.empty() || !lease.take()) return;
    const auto started = std::chrono::steady_clock::now();
    const ScannedLinks scanned =
        links_after(database, {due[0].text(0), due[0].text(1)}, kLinksPerLocalBatch);
    const Result& page = scanned.rows;
    enforcement.disable_listed(scanned.links);
    abuse_metrics::rechecked_links.add({"all"}, page.size());
    const bool finished = page.size() < kLinksPerLocalBatch;
    database.query(
        "UPDATE recheck_progress SET scan_domain = $1, scan_code = $2, scan_passes = scan_passes - "
        "$3 "
        "WHERE (scan_domain, scan_code) = ($4, $5) AND scan_passes > 0",
        {finished ? "" : page[page.size() - 1].text(0),
         finished ? "" : page[page.size() - 1].text(1), finished, due[0].text(0), due[0].text(1)});
    if (finished) log_info("held every link against the blocklists");
    const Duration rest =
        kScanRestFactor * std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - started);
    lease.release(rest);
    if (!pause_for(rest, stop)) return;
  }
}

// Each new, edited or restored link once, `abuse.recheck_after` later: a page often turns bad only
// once its link is out.
void recheck_recent(const Settings& settings, const Enforcement& enforcement, const Lease& lease,
                    const std::stop_token& stop) {
  Database& database = enforcement.database;
  const std::size_t limit =
      enforcement.web_risk.is_configured() ? kLinksPerLookupBatch : kLinksPerLocalBatch;
  for (bool more = true; more && !stop.stop_requested();) {
    const std::int64_t checked =
        database.query("SELECT recent_seq FROM recheck_progress")[0].integer(0);
    const ScannedLinks logged =
        links_logged_after(database, checked, settings.duration("abuse.recheck_after"), limit);
    const Result& changes = logged.rows;
    if (changes.empty() || !lease.take()) return;
    more = recheck_links(enforcement, "recent", logged.links, lease, stop);
    if (more) {
      database.query("UPDATE recheck_progress SET recent_seq = greatest(recent_seq, $1)",
                     {changes[changes.size() - 1].integer("seq")});
    }
    lease.release();
    more = more && changes.size() == limit;
  }
}

void recheck_popular(const Settings& settings, const Enforcement& enforcement, const Lease& lease,
                     const std::stop_token& stop) {
  const std::int64_t count = settings.integer("abuse.recheck_popular");
  if (count == 0 || !lease.take()) return;
  enforcement.remove_offending_fallbacks(true);
  const ScannedLinks popular = most_clicked_lately(enforcement.database, count);
  const std::vector<StoredLink>& links = popular.links;
  for (auto next = links.begin(); next != links.end() && !stop.stop_requested() && lease.take();) {
    const auto end = next + std::min<std::ptrdiff_t>(kLinksPerLookupBatch, links.end() - next);
    if (!recheck_links(enforcement, "popular", {next, end}, lease, stop)) break;
    next = end;
  }
  lease.release(settings.duration("abuse.recheck_interval"));
}

void sweep_new_blocks(const Enforcement& enforcement, const Lease& lease,
                      const std::stop_token& stop) {
  Database& database = enforcement.database;
  const Result due =
      database.query("SELECT * FROM blocks WHERE sweep_at <= now() ORDER BY sweep_at LIMIT 1");
  if (due.empty() || !lease.take()) return;
  const Block block = Block::from_row(due[0]);
  const auto goes_on = [&](std::size_t) { return !stop.stop_requested() && lease.take(); };
  abuse_metrics::recheck_disables.add({"blocked_" + block.kind},
                                      enforcement.sweep_block(block, goes_on));
  if (goes_on(0)) {
    database.query("UPDATE blocks SET sweep_at = NULL WHERE id = $1 AND sweep_at = $2",
                   {block.id, due[0].time("sweep_at")});
  }
  lease.release();
}

}  // namespace

std::vector<Job> recheck_jobs(const Settings& settings, const Enforcement& enforcement) {
  // Instances take turns at each of these.
  const auto shared = [&](const char* name, auto run, auto... arguments) {
    return Job{name, std::chrono::seconds(1),
               std::bind_front(run, arguments..., enforcement,
                               Lease(enforcement.database, name, kRecheckLease))};
  };
  return {
      {"recheck_new_entries", kPolicyRefreshInterval,
       std::bind_front(recheck_gains, enforcement, std::optional<std::int64_t>(),
                       BlocklistGains())},
      {"recheck_fallbacks", std::chrono::seconds(1),
       [enforcement](const std::stop_token&) { enforcement.remove_offending_fallbacks(false); }},
      shared("recheck_all", scan_all_links),
      shared("recheck_recent", recheck_recent, std::cref(settings)),
      shared("recheck_popular", recheck_popular, std::cref(settings)),
      shared("sweep_blocks", sweep_new_blocks)};
}

}  // namespace edgelink
