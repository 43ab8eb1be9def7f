#include "create-service/clicks/log_hits.hpp"

#include <map>
#include <set>
#include <unordered_set>

#include "common/hash.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kHitsPerTransaction = 10'000;
// Lines without a request id are told apart by counting how often each has come. To bound memory,
// those counts start again after so many different lines. Identical lines have the same time and
// lie close together, so this seldom splits a run of them. If it does, hits are missed, but none
// doubled.
constexpr std::size_t kMaxRepeatsKept = 500'000;

constexpr const char* kClaimHits = R"(
    WITH claimed AS (
        SELECT * FROM unnest($1::bigint[], $2::bigint[]) AS hit (unix_time, fingerprint)
        EXCEPT
        SELECT unix_time, unnest(fingerprints) FROM click_log_hits WHERE unix_time = ANY ($1)
    ), stored AS (
        INSERT INTO click_log_hits (unix_time, fingerprints)
        SELECT unix_time, array_agg(fingerprint) FROM claimed GROUP BY unix_time
    ), noted AS (
        UPDATE click_progress
        SET logs_through = greatest(logs_through, (SELECT to_timestamp(max(unix_time)) FROM claimed))
    )
    SELECT fingerprint FROM claimed)";

// Both give a link's key, and then the columns below.
constexpr const char* kLinksOfHits = R"(
    SELECT domain, code, floor(extract(epoch FROM created_at))::bigint, forward_path,
           ceil(extract(epoch FROM expires_at))::bigint
    FROM links JOIN unnest($1::text[], $2::text[]) AS wanted (domain, code) USING (domain, code))";
constexpr const char* kEditsOfHitLinks = R"(
    SELECT domain, code, floor(extract(epoch FROM done_at))::bigint,
           (changes #>> '{forward_path,old}')::boolean,
           ceil(extract(epoch FROM (changes #>> '{expires_at,old}')::timestamptz))::bigint,
           changes ? 'forward_path' AS forward_path, changes ? 'expires_at' AS expires_at
    FROM link_history JOIN unnest($1::text[], $2::text[]) AS wanted (domain, code) USING (domain, code)
    WHERE changes ?| '{forward_path, expires_at}' ORDER BY id)";
enum LinkPastColumn { kSince = 2, kForwards, kExpires };

// A log may arrive long after its hits, so a link's earlier values count too.
struct LinkPast {
  // The row that has this field as it was then.
  Row at(std::int64_t unix_time, const char* field) const {
    for (const Row& edit : edits) {
      if (unix_time < edit.integer(kSince) && edit.boolean(field)) return edit;
    }
    return now;
  }

  Row now;
  std::vector<Row> edits;  // oldest first, each with the values that it replaced
};

// Records the hits, and returns the fingerprints that had not been recorded.
std::unordered_set<std::int64_t> claim_hits(Connection& connection,
                                            const std::vector<std::int64_t>& unix_times,
                                            const std::vector<std::int64_t>& fingerprints) {
  std::unordered_set<std::int64_t> claimed;
  for (const Row row : connection.query(kClaimHits, {unix_times, fingerprints})) {
    claimed.insert(row.integer(0));
  }
  return claimed;
}

}  // namespace

// It is stored, so changing it would count imported hits again.
std::int64_t LogHits::fingerprint_of(const LoggedRequest& request, std::int64_t unix_time) {
  const std::uint64_t place = hash_bytes(request.path, static_cast<std::uint64_t>(unix_time));
  if (!request.id.empty()) return static_cast<std::int64_t>(hash_bytes(request.id, place));
  if (repeats_.size() == kMaxRepeatsKept) repeats_.clear();
  const std::uint64_t line = hash_bytes(request.line, place);
  return static_cast<std::int64_t>(line + repeats_[line]++);
}

void LogHits::add(const LoggedRequest& request, const ClickRow& row, std::vector<Code> codes) {
  const std::int64_t unix_time = unix_ms(request.time) / 1000;
  waiting_.push_back({.unix_time = unix_time,
                      .fingerprint = fingerprint_of(request, unix_time),
                      .domain = std::string(row.key.domain),
                      .codes = std::move(codes),
                      .referrer = std::string(row.referrer),
                      .row = {.minute = row.minute, .device = row.device, .country = row.country}});
  if (waiting_.size() == kHitsPerTransaction) flush();
}

// Leaves each hit with the code of its link, or with none. A link that was made after the hit
// did not answer it. A redirect for an expired link was to its fallback, which is no click.
void LogHits::choose_codes() {
  using Key = std::pair<std::string_view, std::string_view>;
  std::set<Key> wanted;
  for (const Hit& hit : waiting_) {
    for (const Code& code : hit.codes) {
      wanted.emplace(hit.domain, code.text);
    }
  }
  const Params keys{array_of(wanted, &Key::first), array_of(wanted, &Key::second)};
  const std::vector<Result> found = database_.connection().batch(
      {steer_planner(Plan::kIndexProbes), {kLinksOfHits, keys}, {kEditsOfHitLinks, keys}});
  std::map<Key, LinkPast> links;
  for (const Row link : found[1]) {
    links.emplace(Key(link.text(0), link.text(1)), LinkPast{link});
  }
  for (const Row edit : found[2]) {
    const auto link = links.find({edit.text(0), edit.text(1)});
    if (link != links.end()) link->second.edits.push_back(edit);
  }
  for (Hit& hit : waiting_) {
    for (Code& code : std::exchange(hit.codes, {})) {
      const auto link = links.find({hit.domain, code.text});
      if (link == links.end() || hit.unix_time < link->second.now.integer(kSince)) continue;
      if (code.must_forward && !link->second.at(hit.unix_time, "forward_path").boolean(kForwards))
        continue;
      const auto expires = link->second.at(hit.unix_time, "expires_at").optional_integer(kExpires);
      if (!expires || hit.unix_time < *expires) hit.codes.push_back(std::move(code));
      break;
    }
  }
}

void LogHits::flush() {
  if (waiting_.empty()) return;
  choose_codes();
  ClickTransaction transaction(database_);
  Connection& connection = transaction.connection;
  const ClickTransaction::Progress progress = transaction.lock_progress();
  const std::size_t too_old = std::erase_if(
      waiting_, [&](const Hit& hit) { return hit.unix_time < progress.log_hits_pruned_before; });
  std::vector<std::int64_t> unix_times;
  std::vector<std::int64_t> fingerprints;
  for (const Hit& hit : waiting_) {
    unix_times.push_back(hit.unix_time);
    fingerprints.push_back(hit.fingerprint);
  }
  std::unordered_set<std::int64_t> uncounted = claim_hits(connection, unix_times, fingerprints);
  std::vector<ClickRow> rows;
  for (const Hit& hit : waiting_) {
    if (uncounted.erase(hit.fingerprint) == 0) continue;
    ClickRow& row = rows.emplace_back(hit.row);
    row.key = {hit.domain, hit.codes.empty() ? std::string_view() : hit.codes[0].text};
    row.referrer = hit.referrer;
  }
  const std::size_t imported_before = waiting_.size() - rows.size();
  const AddedClicks added = count_clicks(
      connection, rows,
      {.after_ms = progress.complete_through_ms, .from_cdn_log = true, .publishes = publishes_});
  transaction.commit();

  counts_.added += added;
  counts_.imported_before += static_cast<std::int64_t>(imported_before);
  counts_.too_old += static_cast<std::int64_t>(too_old);
  waiting_.clear();
}

}  // namespace edgelink
