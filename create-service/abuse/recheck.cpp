#include <fmt/format.h>

#include "create-service/abuse/enforcement.hpp"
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

Counter rechecked_links{"edgelink_rechecked_links_total",
                        "Existing links checked again, by what chose them.",
                        {"pass"}};

// The next $3 changes after $1, up to the first that is younger than $2. Only those that make, edit
// or restore a link have its code. The first is nearly always too young, so it is tried alone.
constexpr const char* kOldEnoughChanges = R"(
    SELECT * FROM (
      SELECT domain, CASE WHEN kind IN ('create', 'alias', 'restore', 'edit') THEN code END, seq,
             bool_and(logged_at <= trusted_now() - $2::interval) OVER (ORDER BY seq) AS is_old
      FROM link_changes WHERE seq > $1
        AND (SELECT logged_at <= trusted_now() - $2::interval FROM link_changes WHERE seq > $1
             ORDER BY seq LIMIT 1)
      ORDER BY seq LIMIT $3) changes
    WHERE is_old ORDER BY seq)";

// Today's and yesterday's, the most clicked first.
std::vector<Link> most_clicked_lately(Database& database, std::int64_t count) {
  const std::string sql = fmt::format(R"(
      SELECT {} FROM (SELECT domain, code, sum(clicks) AS clicks FROM click_link_day_sums
                      WHERE day >= (now() AT TIME ZONE 'UTC')::date - 1
                      GROUP BY domain, code ORDER BY 3 DESC LIMIT $1) AS popular
      JOIN links USING (domain, code) ORDER BY clicks DESC)",
                                      kLinkColumns);
  Connection connection = database.connection();
  connection.set_timeout(std::chrono::minutes(10));
  return links_in(connection.query(sql, {count}));
}

// Asks Web Risk until it has answered for each link. Returns false if the job must stop first.
bool recheck_links(const Enforcement& enforcement, std::string_view pass, std::vector<Link> links,
                   const Lease& lease, const std::stop_token& stop) {
  rechecked_links.add({pass}, links.size());
  links = enforcement.disable_reported(enforcement.disable_listed(links));
  while (!links.empty()) {
    if (!pause_for(kWebRiskRetry, stop) || !lease.take()) return false;
    links = enforcement.disable_reported(links);
  }
  return true;
}

// Looks up the links to the hosts that the lists have gained. If those are too many, or the lists
// changed while the service was down, it asks for a scan of all links. A scan that is under way is
// finished and then repeated, so that frequent changes cannot keep it from reaching the end.
// `recorded` is the digest that this instance last stored, and `gains` are those still to look up.
void recheck_gains(const Enforcement& enforcement, std::optional<std::int64_t>& recorded,
                   BlocklistGains& gains, const std::stop_token& stop) {
  Blocklists& lists = enforcement.blocklists;
  const std::int64_t digest = lists.digest();
  gains.merge(lists.take_gains());
  if (gains.size() > kMaxGainedHosts) gains = {kEveryHost};
  if (gains.empty() && recorded == digest) return;
  for (const std::string& host : gains) {
    if (host == kEveryHost) continue;
    for_links_under(enforcement.database, {.kind = "host", .subject = host},
                    [&](const std::vector<Link>& links) {
                      rechecked_links.add({"new_entries"}, links.size());
                      enforcement.disable_listed(links);
                      return !stop.stop_requested();
                    });
    // The digest stays as it was, so the next start scans.
    if (stop.stop_requested()) return;
  }
  enforcement.database.query(
      "UPDATE recheck_progress SET blocklist_digest = $1, scan_passes = least(2, scan_passes + "
      "($2::boolean OR ($3::boolean AND blocklist_digest <> $4))::integer)",
      {digest, gains.contains(kEveryHost), !recorded && lists.is_configured(),
       lists.first_digest()});
  recorded = digest;
  gains = {};
}

// Checks every link against the lists, a page at a time.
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
    const std::string sql = fmt::format(
        "SELECT {} FROM links WHERE (domain, code) > ($1, $2) ORDER BY domain, code LIMIT $3",
        kLinkColumns);
    const LinkKey after{due[0].text(0), due[0].text(1)};
    const std::vector<Link> page =
        links_in(database.query(sql, {after.domain, after.code, kLinksPerLocalBatch}));
    enforcement.disable_listed(page);
    rechecked_links.add({"all"}, page.size());
    const bool finished = page.size() < kLinksPerLocalBatch;
    const LinkKey next = finished ? LinkKey{"", ""} : page.back().key();
    database.query(R"(
        UPDATE recheck_progress SET scan_domain = $1, scan_code = $2, scan_passes = scan_passes - $3
        WHERE (scan_domain, scan_code) = ($4, $5) AND scan_passes > 0)",
                   {next.domain, next.code, finished, after.domain, after.code});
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
    const Result changes = database.query(
        kOldEnoughChanges, {checked, settings.duration("abuse.recheck_after"), limit});
    if (changes.empty() || !lease.take()) return;
    more = recheck_links(enforcement, "recent", links_named_by(database, changes, 0, limit), lease,
                         stop);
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
  const std::vector<Link> links = most_clicked_lately(enforcement.database, count);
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
  recheck_disables.add({"blocked_" + block.kind}, enforcement.sweep_block(block, goes_on));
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
