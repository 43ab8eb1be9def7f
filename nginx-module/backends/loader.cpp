#include "nginx-module/backends/loader.hpp"

#include <array>
#include <string>
#include <utility>

#include "common/imported_codes.hpp"
#include "nginx-module/backends/postgres_links.hpp"

namespace edgelink {
namespace {

constexpr const char* kKeyPageSql = R"(
SELECT head.database_id, head.seq, (SELECT NOT pg_is_in_recovery()), head.timeline, page.*
FROM (SELECT * FROM link_log_head WHERE only_row OFFSET 0) head,
     link_code_page($1::text, $2::integer) page)";
constexpr std::array kKeyPageProbe{"", "0"};
constexpr PostgresStatement kKeyPage{"load", kKeyPageSql, kKeyPageProbe};

constexpr const char* kLinkPageSql = R"(
SELECT head.database_id, head.seq, (SELECT NOT pg_is_in_recovery()), head.timeline, page.*
FROM (SELECT * FROM link_log_head WHERE only_row OFFSET 0) head
LEFT JOIN edge_link_page($1::text, $2::integer) page ON true)";
constexpr PostgresStatement kLinkPage{"load", kLinkPageSql, {}};

// The links that changed after seq $1, up to seq $3. An import's change lists many codes, so the
// page is limited by their length too. It has no `next` if the log was pruned past $1.
constexpr const char* kLogPageSql = R"(
SELECT head.database_id, head.seq, (SELECT NOT pg_is_in_recovery()), head.timeline, page.*
FROM (SELECT * FROM link_log_head WHERE only_row OFFSET 0) head,
     (SELECT string_agg(domain || '/' || replace(code, ' ', ' ' || domain || '/'), ' ') AS keys,
             coalesce(max(seq), $3::bigint)::text AS next
      FROM (SELECT *, sum(length(code)) OVER (ORDER BY seq) - length(code) AS bytes_before
            FROM link_changes WHERE seq > $1 AND seq <= $3 ORDER BY seq LIMIT $2::integer) change
      WHERE bytes_before < 8 * $2) logged,
     listed_link_page(keys, CASE WHEN head.pruned_through <= $1::bigint THEN next END) page)";
constexpr PostgresStatement kLogPage{"load", kLogPageSql, {}};

// A page of keys is one row that lists them all. A page of links has a row for each.
enum PageColumn { kPageKeys = PostgresRows::kFirstOwnColumn, kNextPage, kPageLink };

constexpr std::int64_t kLoaderTickMs = 200;
constexpr std::int64_t kWhileBusyMs = 5;
constexpr std::int64_t kAwaitReplicaMs = 1000;
// No visitor waits for a page of the table.
constexpr std::int64_t kTablePageTimeoutMs = 5000;

}  // namespace

Loader::Loader(EventLoop& loop, const BackendConfig& config, Zone& zone, PostgresPool& lookups,
               std::function<bool()> holds_lease)
    : loop_(loop),
      config_(config),
      zone_(zone),
      preload_(zone),
      lookups_(lookups),
      holds_lease_(std::move(holds_lease)),
      table_page_size_(100, 1000, zone.options().preload ? 2000 : 10'000) {
  if (zone.options().preload || zone.known_codes().capacity() > 0) tick_.set(0);
}

void Loader::tick() {
  tick_.set(kLoaderTickMs);
  step();
  if (!holds_lease_()) return;
  if (zone_.known_codes().status() == KnownCodes::Status::kOverfull &&
      !std::exchange(has_warned_of_filter_, true)) {
    log_line(NGX_LOG_WARN, ngx_cycle->log,
             "the filter of known codes is overfull, so every guessed code is looked up; raise "
             "edgelink_known_codes and reload");
  }
  if (!has_warned_of_zone_ && preload_.status() == Preload::Status::kFull) {
    has_warned_of_zone_ = true;
    log_line(NGX_LOG_WARN, ngx_cycle->log,
             "the zone is too small to preload every link, so the others are looked up; `edgelink "
             "doctor` gives the edgelink_zone that would hold all");
  }
}

void Loader::step() {
  if (is_reading_) return;
  const bool may_load = holds_lease_() && ngx_exiting == 0;
  const std::optional<CodePageRequest> request = may_load ? preload_.next_page() : std::nullopt;
  if (!request || request->after_seq) pool_.reset();
  if (!request) return;
  PostgresConnection* connection =
      request->after_seq ? connection_for_log() : connection_for_table();
  if (connection != nullptr) read_page(*connection, *request);
}

PostgresConnection* Loader::connection_for_log() {
  const Tier tier = lookups_.accepts(Tier::kPrimary) ? Tier::kPrimary : Tier::kReplica;
  PostgresConnection* connection = lookups_.idle(tier);
  if (connection == nullptr && lookups_.accepts(tier)) step_.set_within(kWhileBusyMs);
  return connection;
}

PostgresConnection* Loader::connection_for_table() {
  const std::int64_t now = loop_.clock.steady_ms();
  if (!pool_) {
    pool_.emplace(
        PostgresContext{loop_, kKeyPage, std::max(config_.postgres_timeout_ms, kTablePageTimeoutMs),
                        [this] { step_.post(); }},
        config_.postgres, zone_.log());
    await_replica_until_ms_ = now + kAwaitReplicaMs;
  }
  if (pool_->has(Tier::kReplica) && !(needs_primary_ && pool_->accepts(Tier::kPrimary))) {
    PostgresConnection* replica = pool_->idle(Tier::kReplica);
    if (replica != nullptr || now < await_replica_until_ms_) return replica;
  }
  return pool_->idle(Tier::kPrimary);
}

void Loader::read_page(PostgresConnection& connection, const CodePageRequest& request) {
  const bool with_links = request.after_seq || preload_.wants_links();
  const std::string after =
      request.after_seq ? std::to_string(*request.after_seq) : request.page_cursor;
  AdaptiveLimit& size = request.after_seq ? log_page_size_ : table_page_size_;
  const std::string limit = std::to_string(size.value());
  const std::string log_cursor = std::to_string(request.log_cursor);
  const std::array values{after.c_str(), limit.c_str(), log_cursor.c_str()};
  PostgresConnection::Done done = [this, &size, request, with_links, epoch = +zone_.log().epoch,
                                   is_replica = !connection.is_primary(),
                                   timeout_ms = connection.timeout_ms(),
                                   sent_at = loop_.clock.steady_ms()](const PostgresRows* rows) {
    is_reading_ = false;
    step_.cancel();
    if (rows == nullptr) {
      size.failed();
    } else {
      // A page of keys is a single row, so it is taken to be full.
      const std::size_t count = with_links ? rows->count() : size.value();
      size.succeeded(count, loop_.clock.steady_ms() - sent_at, timeout_ms);
    }
    const bool is_taken = rows != nullptr && take_page(request, *rows, with_links, epoch);
    // What a replica could not give is asked of the primary at once. To ask the same server again
    // at once would most likely fail in the same way, so that waits for the next poll or tick.
    needs_primary_ = !is_taken && is_replica;
    if (is_taken || (needs_primary_ && pool_ && pool_->accepts(Tier::kPrimary))) step_.post();
  };
  is_reading_ = true;
  if (request.after_seq) return connection.run(kLogPage, values, std::move(done));
  connection.run(with_links ? kLinkPage : kKeyPage, PostgresParameters(values).first(2),
                 std::move(done));
}

// False if the page must be read again.
bool Loader::take_page(const CodePageRequest& request, const PostgresRows& rows, bool has_links,
                       std::int64_t epoch_when_asked) {
  CodePage page{.timeline = rows.timeline(), .head_seq = rows.head_seq()};
  if (!zone_.known_codes().can_use(request, page)) return false;
  std::string keys;
  bool is_whole = true;
  CachedLink held;
  for (int row = 0; row < rows.count(); ++row) {
    const std::string_view listed = rows.text(row, kPageKeys);
    if (!request.after_seq) keys.append(listed).append(1, kCodeSeparator);
    if (page.next.empty()) page.next = rows.text(row, kNextPage);
    if (!has_links || listed.empty()) continue;  // a page without links still has one row
    const HashedKey key = zone_.hashed(split_key(listed));
    if (zone_.cache().peek(key, held)) continue;
    is_whole &=
        preload_.store(key, answer_in(rows, row, kPageLink), epoch_when_asked,
                       loop_.clock.unix_ms() + loop_.jitter.lifetime(config_.preload_ttl_ms));
  }
  page.keys = keys;
  if (is_whole) preload_.finish_page(request, page, loop_.clock.steady_ms());
  return is_whole;
}

}  // namespace edgelink
