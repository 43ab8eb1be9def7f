#include "nginx-module/backends/loader.hpp"

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "common/imported_codes.hpp"
#include "common/text.hpp"
#include "nginx-module/backends/postgres_links.hpp"

namespace edgelink {
namespace {

constexpr const char* kTablePageSql = R"(
SELECT head.database_id, head.seq, (SELECT NOT pg_is_in_recovery()), head.timeline,
       page.keys, page.next
FROM (SELECT * FROM link_log_head WHERE only_row OFFSET 0) head,
     link_code_page($1::text, $2::integer) page)";
constexpr std::array kTablePageProbe{"", "0"};
constexpr PostgresStatement kTablePageStatement{"load", kTablePageSql, kTablePageProbe};

// An import's change lists many codes, so the page is limited by their length too.
constexpr const char* kLogPageSql = R"(
SELECT head.database_id, head.seq, (SELECT NOT pg_is_in_recovery()), head.timeline,
       page.keys, CASE WHEN head.pruned_through <= $1::bigint THEN page.next::text END
FROM (SELECT * FROM link_log_head WHERE only_row OFFSET 0) head,
     (SELECT string_agg(domain || '/' || replace(code, ' ', ' ' || domain || '/'), ' ') AS keys,
             coalesce(max(seq), $3::bigint) AS next
      FROM (SELECT *, sum(length(code)) OVER (ORDER BY seq) - length(code) AS bytes_before
            FROM link_changes WHERE seq > $1 AND seq <= $3 ORDER BY seq LIMIT $2::integer) change
      WHERE bytes_before < 8 * $2) page)";
constexpr PostgresStatement kLogPageStatement{"load", kLogPageSql, {}};

enum CodePageColumn { kPageKeys = PostgresRows::kFirstOwnColumn, kNextPage };

constexpr std::int64_t kLoaderTickMs = 200;
constexpr std::int64_t kWhileBusyMs = 5;
constexpr std::int64_t kAwaitReplicaMs = 1000;
// No visitor waits for a page of the table.
constexpr std::int64_t kTablePageTimeoutMs = 5000;

}  // namespace

struct Loader::Page {
  // A key whose link the zone lacks.
  struct Missing final : Question {
    Missing(Loader& its_loader, const HashedKey& its_key) : loader(&its_loader), hashed(its_key) {}
    virtual ~Missing() = default;

    LinkKey key() const noexcept override { return hashed.key; }
    void answer(const Answer& answer) noexcept override {
      EventLoop& loop = loader->loop_;
      is_done = loader->preload_.store(
          hashed, answer, loader->page_->epoch,
          loop.clock.unix_ms() + loop.jitter.shorten(loader->config_.preload_ttl_ms, 10));
    }

    Loader* loader;
    HashedKey hashed;
    bool is_done = false;
  };

  CodePageRequest request;
  std::int64_t epoch = 0;
  bool needs_primary = false;
  std::optional<CodePage> reply;
  std::string keys, next;  // the reply's texts
  std::vector<Missing> missing;
};

Loader::Loader(EventLoop& loop, const BackendConfig& config, Zone& zone, PostgresPool& lookups,
               std::function<bool()> holds_lease)
    : loop_(loop),
      config_(config),
      zone_(zone),
      preload_(zone),
      lookups_(lookups),
      holds_lease_(std::move(holds_lease)),
      page_size_(100, 1000, zone.options().preload ? 4000 : 10'000) {
  if (zone.options().preload || zone.known_codes().capacity() > 0) tick_.set(0);
}

Loader::~Loader() = default;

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
  if (page_ && (!may_load || page_->request.load != zone_.known_codes().wanted_load())) {
    page_.reset();
  }
  if (page_ && page_->reply && (page_->missing.empty() || !preload_.wants_links())) {
    preload_.finish_page(page_->request, *page_->reply);
    page_.reset();
  }
  if (!page_) {
    const std::optional<CodePageRequest> request = may_load ? preload_.next_page() : std::nullopt;
    if (!request || request->after_seq) pool_.reset();
    if (!request) return;
    page_ = std::make_unique<Page>(Page{*request, zone_.log().epoch});
  }
  if (PostgresConnection* connection = idle_connection()) {
    is_reading_ = true;
    page_->reply ? read_links(*connection) : read_keys(*connection);
  } else if (!page_->reply && !page_->needs_primary) {
    page_.reset();  // so that it is asked for with the cursor of that time
  }
}

PostgresConnection* Loader::idle_connection() {
  if (page_->request.after_seq) {
    const Tier tier = lookups_.accepts(Tier::kPrimary) ? Tier::kPrimary : Tier::kReplica;
    PostgresConnection* connection = lookups_.idle(tier);
    if (connection == nullptr && lookups_.accepts(tier)) step_.set_within(kWhileBusyMs);
    return connection;
  }
  const std::int64_t now = loop_.clock.steady_ms();
  if (!pool_) {
    pool_.emplace(PostgresContext{loop_, kTablePageStatement,
                                  std::max(config_.postgres_timeout_ms, kTablePageTimeoutMs),
                                  [this] { step_.post(); }},
                  config_.postgres, zone_.log());
    await_replica_until_ms_ = now + kAwaitReplicaMs;
  }
  if (pool_->has(Tier::kReplica) && !(page_->needs_primary && pool_->accepts(Tier::kPrimary))) {
    PostgresConnection* replica = pool_->idle(Tier::kReplica);
    if (replica != nullptr || now < await_replica_until_ms_) return replica;
  }
  return pool_->idle(Tier::kPrimary);
}

void Loader::read_keys(PostgresConnection& connection) {
  const CodePageRequest& request = page_->request;
  const std::string log_cursor = std::to_string(request.log_cursor);
  const std::string after =
      request.after_seq ? std::to_string(*request.after_seq) : request.page_cursor;
  const std::string limit = std::to_string(page_size_.value());
  const std::array values{after.c_str(), limit.c_str(), log_cursor.c_str()};
  connection.run(request.after_seq ? kLogPageStatement : kTablePageStatement,
                 PostgresParameters(values).first(request.after_seq ? 3 : 2),
                 [this, from_primary = connection.is_primary()](const PostgresRows* rows) {
                   is_reading_ = false;
                   rows != nullptr ? on_keys(*rows) : page_size_.failed();
                   on_reply(page_->reply.has_value(), from_primary);
                 });
}

void Loader::on_keys(const PostgresRows& rows) {
  page_->keys = rows.text(0, kPageKeys);
  page_->next = rows.text(0, kNextPage);
  const CodePage reply{.timeline = rows.timeline(),
                       .head_seq = rows.head_seq(),
                       .keys = page_->keys,
                       .next = page_->next};
  if (!zone_.known_codes().can_use(page_->request, reply)) return;
  CachedLink buffer;
  for (std::string_view keys = preload_.wants_links() ? reply.keys : ""; !keys.empty();) {
    const std::string_view name = take_until(keys, kCodeSeparator);
    const HashedKey key = zone_.hashed(split_key(name));
    // A user's own SQL can store codes that no visitor can ask for, and that no lookup can send.
    const bool is_code = !key.key.code.empty() && name.find_first_of("\"\\") == name.npos;
    if (is_code && !zone_.cache().peek(key, buffer)) page_->missing.emplace_back(*this, key);
  }
  page_->reply = reply;
  if (page_->missing.empty() && !page_->request.after_seq) page_size_.grow();
}

void Loader::read_links(PostgresConnection& connection) {
  std::vector<Question*> batch(std::min(page_->missing.size(), page_size_.value()));
  for (std::size_t i = 0; i < batch.size(); ++i) {
    batch[i] = &page_->missing[i];
  }
  const std::size_t asked = batch.size();
  const bool from_primary = connection.is_primary();
  look_up_batch(connection, from_primary ? Tier::kPrimary : Tier::kReplica, std::move(batch),
                [this, asked, from_primary, timeout_ms = connection.timeout_ms(),
                 sent_at = loop_.clock.steady_ms()](bool has_replied) {
                  is_reading_ = false;
                  has_replied
                      ? page_size_.succeeded(asked, loop_.clock.steady_ms() - sent_at, timeout_ms)
                      : page_size_.failed();
                  const std::size_t done =
                      std::erase_if(page_->missing, std::mem_fn(&Page::Missing::is_done));
                  on_reply(done == asked, from_primary);
                });
}

// After a useless reply from a replica, the primary is asked at once. After one from the primary,
// asking at once would most likely fail in the same way, so the next poll or tick takes that step.
void Loader::on_reply(bool is_of_use, bool from_primary) {
  step_.cancel();
  if (is_of_use || (!from_primary && !std::exchange(page_->needs_primary, true)))
    return step_.post();
  if (!page_->reply) page_.reset();
}

}  // namespace edgelink
