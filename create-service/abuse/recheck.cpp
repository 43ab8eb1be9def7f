#include "create-service/abuse/recheck.hpp"

#include <fmt/format.h>

#include "create-service/abuse/blocklists.hpp"
#include "create-service/abuse/enforcement.hpp"
#include "create-service/abuse/metrics.hpp"
#include "create-service/base/log.hpp"
#include "create-service/base/stop.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {
namespace {

// After this, another instance takes over a turn that was never finished.
constexpr Duration kRecheckLease = std::chrono::seconds(30);
constexpr Duration kWebRiskRetry = std::chrono::seconds(5);
constexpr std::size_t kLinksPerLookupBatch = 100;
constexpr std::size_t kLinksPerLocalBatch = 2000;
// A scan rests three times as long as it works.
constexpr int kScanRestFactor = 3;

// The progress row if it is this instance's turn, and no row otherwise.
Result take_recheck_turn(Database& database, const std::string& due_column, Duration hold,
                         const std::string& condition = "true") {
  // A turn further off than any is put was set before the clock was put back.
  return database.query(
      fmt::format(
          "UPDATE recheck_progress SET {0} = now() + $1 "
          "WHERE ({0} <= now() OR {0} > now() + $1 + interval '5 minutes') AND {1} RETURNING *",
          due_column, condition),
      {hold});
}

std::size_t recheck_batch_size(const Enforcement& enforcement) {
  return enforcement.web_risk.is_configured() ? kLinksPerLookupBatch : kLinksPerLocalBatch;
}

bool recheck_links(const Enforcement& enforcement, std::string_view pass,
                   const std::vector<StoredLink>& links) {
  abuse_metrics::rechecked_links.add({pass}, links.size());
  return enforcement.disable_listed_or_reported(links);
}

// A few new entries are looked up by host. Many, or changes made while the service was down, start
// a scan. One that is under way goes on and then round again, so frequent changes cannot starve it.
// `recorded` is the digest that this instance last wrote to the database.
void recheck_gains(const Enforcement& enforcement, std::optional<std::int64_t>& recorded,
                   const std::stop_token& stop) {
  Blocklists& lists = enforcement.blocklists;

  const std::int64_t digest = lists.digest();
  const BlocklistGains gains = lists.take_gains();
  if (gains.empty() && recorded == digest) return;
  try {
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
  } catch (...) {
    lists.put_back(gains);
    throw;
  }
}

// One page of the scan of all links. Says how long to rest, unless there was nothing to do.
std::optional<Duration> scan_next_page(const Enforcement& enforcement) {
  Database& database = enforcement.database;
  // An instance that has not yet seen the newest lists would pass over what they name.
  const Result turn = take_recheck_turn(database, "scan_at", kRecheckLease,
                                        "scan_passes > 0 AND blocklist_digest = '" +
                                            std::to_string(enforcement.blocklists.digest()) + "'");
  if (turn.empty()) return std::nullopt;
  const auto started = std::chrono::steady_clock::now();
  const ScannedLinks scanned = links_after(
      database, {turn[0].text("scan_domain"), turn[0].text("scan_code")}, kLinksPerLocalBatch);
  const Result& page = scanned.rows;
  enforcement.disable_listed(scanned.links);
  abuse_metrics::rechecked_links.add({"all"}, page.size());
  const bool finished = page.size() < kLinksPerLocalBatch;
  const auto worked = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - started);
  database.query(
      "UPDATE recheck_progress SET scan_at = now() + $1, scan_domain = $2, scan_code = $3, "
      "scan_passes = scan_passes - $4 WHERE scan_at = $5",
      {kScanRestFactor * worked, finished ? "" : page[page.size() - 1].text(0),
       finished ? "" : page[page.size() - 1].text(1), finished, turn[0].time("scan_at")});
  if (finished) log_info("held every link against the blocklists");
  return kScanRestFactor * worked;
}

void scan_all_links(const Enforcement& enforcement, const std::stop_token& stop) {
  if (!enforcement.blocklists.is_configured()) return;
  while (const auto rest = scan_next_page(enforcement)) {
    if (!pause_for(*rest, stop)) return;
  }
}

// Each new, edited or restored link once, `abuse.recheck_after` later: a page often turns bad only
// once its link is out.
void recheck_recent(const Settings& settings, const Enforcement& enforcement,
                    const std::stop_token& stop) {
  const Duration age = settings.duration("abuse.recheck_after");
  Database& database = enforcement.database;
  const std::size_t batch_size = recheck_batch_size(enforcement);
  for (bool more = true; more && !stop.stop_requested();) {
    const std::int64_t checked_through =
        database.query("SELECT recent_seq FROM recheck_progress")[0].integer(0);
    if (links_logged_after(database, checked_through, age, 1).rows.empty()) return;
    const Result turn = take_recheck_turn(database, "recent_at", kRecheckLease);
    if (turn.empty()) return;
    const ScannedLinks logged =
        links_logged_after(database, turn[0].integer("recent_seq"), age, batch_size);
    const Result& changes = logged.rows;
    const bool done = recheck_links(enforcement, "recent", logged.links);
    database.query(
        "UPDATE recheck_progress SET recent_at = now() + $1, recent_seq = greatest(recent_seq, $2)",
        {done ? Duration(0) : kWebRiskRetry,
         done && !changes.empty() ? changes[changes.size() - 1].integer("seq") : 0});
    more = done && changes.size() == batch_size;
  }
}

void recheck_popular(const Settings& settings, const Enforcement& enforcement,
                     const std::stop_token& stop) {
  const std::int64_t count = settings.integer("abuse.recheck_popular");
  const Duration interval = settings.duration("abuse.recheck_interval");
  Database& database = enforcement.database;
  if (count == 0 || take_recheck_turn(database, "popular_at", interval).empty()) return;
  const ScannedLinks popular = most_clicked_lately(database, count);
  const std::vector<StoredLink>& links = popular.links;
  for (auto next = links.begin(); next != links.end() && !stop.stop_requested();) {
    const auto end = next + std::min<std::ptrdiff_t>(kLinksPerLookupBatch, links.end() - next);
    recheck_links(enforcement, "popular", {next, end});
    next = end;
  }
}

void sweep_new_blocks(const Enforcement& enforcement, const std::stop_token& stop) {
  Database& database = enforcement.database;
  const Result due = database.query(
      R"(
      UPDATE blocks SET sweep_at = now() + $1 WHERE id = (
        SELECT id FROM blocks WHERE sweep_at NOT BETWEEN now() AND now() + interval '5 minutes'
        ORDER BY sweep_at LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED)
      RETURNING *)",
      {kRecheckLease});
  if (due.empty()) return;
  const Block block = Block::from_row(due[0]);
  abuse_metrics::recheck_disables.add({"blocked_" + block.kind},
                                      enforcement.sweep_block(block, stop));
  if (stop.stop_requested()) return;
  database.query("UPDATE blocks SET sweep_at = NULL WHERE id = $1", {block.id});
}

}  // namespace

std::vector<Job> recheck_jobs(const Settings& settings, const Enforcement& enforcement) {
  constexpr std::chrono::seconds kSecond(1);
  return {{"recheck_new_entries", kPolicyRefreshInterval,
           std::bind_front(recheck_gains, enforcement, std::optional<std::int64_t>())},
          {"recheck_all", kSecond, std::bind_front(scan_all_links, enforcement)},
          {"recheck_recent", kSecond,
           std::bind_front(recheck_recent, std::cref(settings), enforcement)},
          {"recheck_popular", kSecond,
           std::bind_front(recheck_popular, std::cref(settings), enforcement)},
          {"sweep_blocks", kSecond, std::bind_front(sweep_new_blocks, enforcement)}};
}

}  // namespace edgelink
