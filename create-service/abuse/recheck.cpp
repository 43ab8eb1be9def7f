#include "create-service/abuse/recheck.hpp"

#include <algorithm>
#include <chrono>

#include "create-service/abuse/blocklists.hpp"
#include "create-service/abuse/enforcement.hpp"
#include "create-service/abuse/metrics.hpp"
#include "create-service/abuse/web_risk.hpp"
#include "create-service/base/log.hpp"
#include "create-service/store/postgres.hpp"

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
  return database.query("UPDATE recheck_progress SET " + due_column + " = now() + $1 WHERE " +
                            due_column + " <= now() AND " + condition + " RETURNING *",
                        {hold});
}

std::size_t recheck_batch_size(Service& service) {
  return service.get<WebRisk>().is_configured() ? kLinksPerLookupBatch : kLinksPerLocalBatch;
}

bool recheck_links(Service& service, std::string_view pass, const std::vector<StoredLink>& links) {
  abuse_metrics::rechecked_links.add({pass}, links.size());
  return disable_listed_or_reported(service, links);
}

// The digest that this instance last wrote to the database.
struct RecordedDigest {
  explicit RecordedDigest(Service&) {}
  std::optional<std::int64_t> value;
};

// A few new entries are looked up by host. Many, or changes made while the service was down, start
// a scan. One that is under way goes on and then round again, so frequent changes cannot starve it.
void recheck_gains(Service& service, const std::stop_token& stop) {
  Blocklists& lists = service.get<Blocklists>();
  std::optional<std::int64_t>& recorded = service.get<RecordedDigest>().value;
  const std::int64_t digest = lists.digest();
  const BlocklistGains gains = lists.take_gains();
  if (gains.empty() && recorded == digest) return;
  try {
    for (const std::string& host : gains.hosts) {
      for_links_to_host(service.get<Database>(), host, [&](const std::vector<StoredLink>& links) {
        abuse_metrics::rechecked_links.add({"new_entries"}, links.size());
        disable_listed(service, links);
        return !stop.stop_requested();
      });
      // The digest stays as it was, so the next start scans.
      if (stop.stop_requested()) return;
    }
    service.get<Database>().query(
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
std::optional<Duration> scan_next_page(Service& service) {
  Database& database = service.get<Database>();
  // An instance that has not yet seen the newest lists would pass over what they name.
  const Result turn =
      take_recheck_turn(database, "scan_at", kRecheckLease,
                        "scan_passes > 0 AND blocklist_digest = '" +
                            std::to_string(service.get<Blocklists>().digest()) + "'");
  if (turn.empty()) return std::nullopt;
  const auto started = std::chrono::steady_clock::now();
  const Result page = database.query(
      "SELECT " + kStoredLinkColumns +
          " FROM links WHERE (domain, code) > ($1, $2) ORDER BY domain, code LIMIT $3",
      {turn[0].text("scan_domain"), turn[0].text("scan_code"), kLinksPerLocalBatch});
  disable_listed(service, stored_links(page));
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

void scan_all_links(Service& service, const std::stop_token& stop) {
  if (!service.get<Blocklists>().is_configured()) return;
  while (const auto rest = scan_next_page(service)) {
    if (!pause_for(*rest, stop)) return;
  }
}

// Each new or restored link once, `abuse.recheck_after` later: a page often turns bad only once its
// link is out. A seq is at least its time in microseconds.
void recheck_recent(Service& service, const std::stop_token& stop) {
  const Duration age = service.settings().duration("abuse.recheck_after");
  Database& database = service.get<Database>();
  const std::size_t batch_size = recheck_batch_size(service);
  for (bool more = true; more && !stop.stop_requested();) {
    const std::int64_t old_enough = (current_time() - age).time_since_epoch().count();
    const Result turn =
        take_recheck_turn(database, "recent_at", kRecheckLease,
                          "(SELECT min(seq) FROM link_changes WHERE seq > recent_seq) <= " +
                              std::to_string(old_enough));
    if (turn.empty()) return;
    const Result changes = database.query("SELECT " + kStoredLinkColumns + R"(, seq
        FROM (SELECT seq, domain, CASE WHEN kind IN ('create', 'alias', 'restore') THEN code END AS code
              FROM link_changes WHERE seq > $1 AND seq <= $2 ORDER BY seq LIMIT $3) AS changes
        LEFT JOIN links USING (domain, code) ORDER BY seq)",
                                          {turn[0].integer("recent_seq"), old_enough, batch_size});
    const bool done = recheck_links(service, "recent", stored_links(changes));
    database.query(
        "UPDATE recheck_progress SET recent_at = now() + $1, recent_seq = greatest(recent_seq, $2)",
        {done ? Duration(0) : kWebRiskRetry,
         done && !changes.empty() ? changes[changes.size() - 1].integer("seq") : 0});
    more = done && changes.size() == batch_size;
  }
}

Result most_clicked_lately(Database& database, std::int64_t count) {
  Connection connection = database.connection();
  connection.set_timeout(std::chrono::minutes(10));
  return connection.query("SELECT " + kStoredLinkColumns + R"(
      FROM (SELECT domain, code, sum(clicks) AS clicks FROM click_days
            WHERE day >= (now() AT TIME ZONE 'UTC')::date - 1
            GROUP BY domain, code ORDER BY 3 DESC LIMIT $1) AS popular
      JOIN links USING (domain, code) ORDER BY clicks DESC)",
                          {count});
}

void recheck_popular(Service& service, const std::stop_token& stop) {
  const std::int64_t count = service.settings().integer("abuse.recheck_popular");
  const Duration interval = service.settings().duration("abuse.recheck_interval");
  Database& database = service.get<Database>();
  if (count == 0 || take_recheck_turn(database, "popular_at", interval).empty()) return;
  const Result popular = most_clicked_lately(database, count);
  const std::vector<StoredLink> links = stored_links(popular);
  for (auto next = links.begin(); next != links.end() && !stop.stop_requested();) {
    const auto end = next + std::min<std::ptrdiff_t>(kLinksPerLookupBatch, links.end() - next);
    recheck_links(service, "popular", {next, end});
    next = end;
  }
}

void sweep_new_blocks(Service& service, const std::stop_token& stop) {
  Database& database = service.get<Database>();
  const Result due = database.query(
      "UPDATE blocks SET sweep_at = now() + $1 WHERE id = (SELECT id FROM blocks "
      "WHERE sweep_at <= now() ORDER BY sweep_at LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED) RETURNING "
      "*",
      {kRecheckLease});
  if (due.empty()) return;
  const Block block = Block::from_row(due[0]);
  abuse_metrics::recheck_disables.add({"blocked_" + block.kind}, sweep_block(service, block, stop));
  if (stop.stop_requested()) return;
  database.query("UPDATE blocks SET sweep_at = NULL WHERE id = $1", {block.id});
}

}  // namespace

std::vector<Job> recheck_jobs() {
  using std::chrono::seconds;
  return {{"recheck_new_entries", kPolicyRefreshInterval, recheck_gains},
          {"recheck_all", seconds(1), scan_all_links},
          {"recheck_recent", seconds(1), recheck_recent},
          {"recheck_popular", seconds(1), recheck_popular},
          {"sweep_blocks", seconds(1), sweep_new_blocks}};
}

}  // namespace edgelink
