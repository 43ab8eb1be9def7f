#include "create-service/clicks/log_import.hpp"

#include <fmt/format.h>

#include <boost/unordered/unordered_flat_set.hpp>
#include <deque>
#include <filesystem>
#include <unordered_map>

#include "common/code.hpp"
#include "common/hash.hpp"
#include "common/text.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/printable.hpp"
#include "create-service/base/urls/target_url.hpp"
#include "create-service/clicks/cdn_log.hpp"
#include "create-service/clicks/click_metrics.hpp"
#include "create-service/clicks/click_outbox.hpp"
#include "create-service/postgres/lease.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kMaxCdnLogLineBytes = 256 * 1024;
constexpr std::size_t kFaultsNamed = 100;
constexpr std::size_t kReasonsNamed = 20;
// The edges' clicks wait while hits are counted, so the transactions are short.
constexpr std::size_t kHitsPerTransaction = 10'000;
// Lines without a request id are told apart by counting how often each has come. To bound memory,
// those counts start again after so many different lines. Identical lines have the same time and
// lie close together, so this seldom splits a run of them. If it does, hits are missed, but none
// doubled.
constexpr std::size_t kMaxRepeatsKept = 500'000;

// Records the hits, and returns the fingerprints that had not been recorded.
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
    return now.value();
  }

  std::optional<Row> now;  // unset if there is no such link
  std::vector<Row> edits;  // oldest first, each with the values that it replaced
};

struct Hit {
  struct Code {
    std::string text;
    bool must_forward = false;
  };

  std::int64_t unix_time = 0;
  std::int64_t fingerprint = 0;
  std::vector<Code> codes;  // what its path may mean, best first
  std::string referrer;
  ClickRow row;  // its code and referrer are set last, since a row owns no text
};

// As on an edge, a hit is for the first of its codes that had a link at the time. A redirect for an
// expired link was to its fallback, which is no click. Such a hit is left without a code.
void choose_codes(Database& database, std::deque<Hit>& hits) {
  std::map<std::pair<std::string_view, std::string_view>, LinkPast> links;
  for (const Hit& hit : hits) {
    for (const Hit::Code& code : hit.codes) {
      links.try_emplace({hit.row.key.domain, code.text});
    }
  }
  const Params keys{array_of(links, [](const auto& link) { return link.first.first; }),
                    array_of(links, [](const auto& link) { return link.first.second; })};
  const std::vector<Result> found = database.connection().batch(
      {steer_planner(Plan::kIndexProbes), {kLinksOfHits, keys}, {kEditsOfHitLinks, keys}});
  for (const Row link : found[1]) {
    links.at({link.text(0), link.text(1)}).now = link;
  }
  for (const Row edit : found[2]) {
    links.at({edit.text(0), edit.text(1)}).edits.push_back(edit);
  }
  for (Hit& hit : hits) {
    for (const Hit::Code& code : hit.codes) {
      const LinkPast& link = links.at({hit.row.key.domain, code.text});
      if (!link.now || hit.unix_time < link.now->integer(kSince)) continue;
      if (code.must_forward && !link.at(hit.unix_time, "forward_path").boolean(kForwards)) continue;
      const auto expires = link.at(hit.unix_time, "expires_at").optional_integer(kExpires);
      if (!expires || hit.unix_time < *expires) hit.row.key.code = code.text;
      break;
    }
  }
}

void count_hits(LogImport& import, std::deque<Hit> hits) {
  if (hits.empty()) return;
  choose_codes(import.database, hits);
  ClickTransaction transaction(import.database);
  Connection& connection = transaction.connection;
  const ClickTransaction::Progress progress = transaction.lock_progress();
  const auto too_old = std::erase_if(
      hits, [&](const Hit& hit) { return hit.unix_time < progress.log_hits_pruned_before; });
  boost::unordered_flat_set<std::int64_t> uncounted(hits.size());
  for (const Row claimed : connection.query(
           kClaimHits, {array_of(hits, &Hit::unix_time), array_of(hits, &Hit::fingerprint)})) {
    uncounted.insert(claimed.integer(0));
  }
  std::vector<ClickRow> rows;
  rows.reserve(uncounted.size());
  for (const Hit& hit : hits) {
    if (uncounted.erase(hit.fingerprint) > 0) rows.emplace_back(hit.row).referrer = hit.referrer;
  }
  const AddedClicks added = count_clicks(connection, rows,
                                         {.after_ms = progress.complete_through_ms,
                                          .from_cdn_log = true,
                                          .publishes = publishes_clicks(import.settings)});
  transaction.commit();

  import.report.added += added;
  import.report.imported_before += std::ssize(hits) - std::ssize(rows);
  import.report.too_old += static_cast<std::int64_t>(too_old);
}

// Turns one log's requests into hits.
class HitReader {
 public:
  explicit HitReader(LogImport& import)
      : import_(import),
        domains_(import.domains),
        only_domain_(import.domain ? domains_.find(domains_.listed(*import.domain).key) : nullptr),
        agents_(import.settings.text_list("clicks.bots")) {}

  void take(const LoggedRequest& request) {
    ++import_.report.requests;
    if (!request.skip_reason.empty()) return leave_out(request.skip_reason);
    const Domain* const domain = domain_of(request.host);
    if (domain == nullptr) {
      return leave_out(fmt::format("host '{:.100}', which is no short domain", request.host));
    }
    if (!import_.caller.may_use(domain->key))
      return leave_out("a domain that this key may not use");
    std::vector<Hit::Code> codes = codes_of(*domain, request.path);
    if (codes.empty()) return leave_out("a path that is no short link");

    ReferrerBuffer referrer;
    const ClickRow row =
        click_row({domain->key, {}}, {request.user_agent, request.referer, request.country},
                  unix_ms(request.time), agents_, referrer);
    const std::int64_t unix_time = unix_ms(request.time) / 1000;
    hits.push_back({unix_time, fingerprint_of(request, unix_time), std::move(codes),
                    std::string(row.referrer), row});
  }

  std::deque<Hit> hits;

 private:
  const Domain* domain_of(std::string_view host) const {
    if (only_domain_ != nullptr) return only_domain_;
    if (host.empty() && domains_.size() == 1) return domains_.find("");
    return domains_.find_visited(host);
  }

  std::vector<Hit::Code> codes_of(const Domain& domain, std::string path) const {
    // NGINX merges slashes and resolves dots. That is slow here, so it is done only where needed.
    if (path.find("//") != path.npos || path.find("/.") != path.npos) {
      path = std::filesystem::path("/./" + path).lexically_normal();
    }
    const std::string prefix = percent_decoded(split_target(domain.base_url + "/").path_and_query);
    if (!path.starts_with(prefix)) return {};
    const PathCodes named = codes_in_path(std::string_view(path).substr(prefix.size()));
    std::vector<Hit::Code> codes;
    for (const RequestedCode& code : std::span(named.codes).first(named.size)) {
      if (code.preview) continue;
      codes.push_back({domains_.stored_code(domain.key, code.code), code.must_forward});
    }
    return codes;
  }

  // Fingerprints are stored, so any change here would count imported hits again.
  std::int64_t fingerprint_of(const LoggedRequest& request, std::int64_t unix_time) {
    const std::uint64_t place = hash_bytes(request.path, static_cast<std::uint64_t>(unix_time));
    if (!request.id.empty()) return static_cast<std::int64_t>(hash_bytes(request.id, place));
    if (repeats_.size() == kMaxRepeatsKept) repeats_.clear();
    const std::uint64_t line = hash_bytes(request.line, place);
    return static_cast<std::int64_t>(line + repeats_[line]++);
  }

  void leave_out(const std::string& reason) {
    auto& left_out = import_.report.left_out;
    const bool is_named = left_out.size() < kReasonsNamed || left_out.contains(reason);
    ++left_out[is_named ? reason : "other reasons"];
  }

  LogImport& import_;
  const Domains& domains_;
  const Domain* only_domain_;
  AgentClassifier agents_;
  // How often each line without a request id has come so far, by its hash.
  std::unordered_map<std::uint64_t, std::uint64_t> repeats_;
};

}  // namespace

Json log_report_json(const LogReport& report) {
  return {{"requests", report.requests}, {"clicks", report.added.clicks},
          {"bots", report.added.bots},   {"already_imported", report.imported_before},
          {"too_old", report.too_old},   {"for_unknown_links", report.added.for_unknown_links},
          {"left_out", report.left_out}, {"unreadable", report.unreadable},
          {"faults", report.faults}};
}

void LogImport::read(ByteSource& log, const std::function<void(std::uint64_t)>& on_line) {
  LineReader lines(log, kMaxCdnLogLineBytes);
  CdnLogParser parser;
  HitReader reader(*this);
  while (auto line = lines.next()) {
    if (on_line) on_line(line->number);
    if (line->text.starts_with("\xEF\xBB\xBF")) line->text.erase(0, 3);
    try {
      if (line->too_long) throw UnreadableLine("is longer than 256 KiB");
      if (const auto request = parser.parse(line->text)) reader.take(*request);
    } catch (const UnreadableLine& fault) {
      ++report.unreadable;
      if (report.faults.size() == kFaultsNamed) continue;
      report.faults.push_back(fmt::format("line {} {}", line->number, fault.what()));
    }
    if (reader.hits.size() == kHitsPerTransaction)
      count_hits(*this, std::exchange(reader.hits, {}));
  }
  count_hits(*this, std::move(reader.hits));
}

void note_pushed_log(Database& database, const Caller& sender, const LogReport& report) {
  const std::int64_t counted = report.added.clicks + report.added.bots;
  cdn_log_lines.add({"counted"}, counted);
  cdn_log_lines.add({"left_out"}, report.requests - counted);
  cdn_log_lines.add({"unreadable"}, report.unreadable);
  query_without_flush(
      database, R"(
      INSERT INTO click_log_senders AS old (key_id, pushed_at, fault, fault_at)
      VALUES ($1, now(), $2, CASE WHEN $2 <> '' THEN now() END)
      ON CONFLICT (key_id) DO UPDATE
      SET pushed_at = now(), fault = coalesce(nullif($2, ''), old.fault),
          fault_at = coalesce(excluded.fault_at, old.fault_at))",
      {sender.key_id, report.faults.empty() ? std::string() : printable(report.faults.front())});
}

std::vector<LogSender> log_senders(Database& database) {
  std::vector<LogSender> senders;
  for (const Row row : database.query(R"(
      SELECT id, greatest(extract(epoch FROM now() - coalesce(pushed_at, created_at)), 0)::bigint AS silence,
             CASE WHEN fault_at > now() - interval '1h' THEN fault END, pushed_at IS NOT NULL
      FROM api_keys LEFT JOIN click_log_senders ON id = key_id
      WHERE 'logs' = ANY (scopes) AND revoked_at IS NULL AND coalesce(expires_at > now(), true)
      ORDER BY silence DESC)")) {
    senders.push_back({std::string(row.text(0)), std::chrono::seconds(row.integer(1)),
                       std::string(row.text(2)), row.boolean(3)});
  }
  return senders;
}

}  // namespace edgelink
