#include "nginx-module/backends/code_loader.hpp"

#include <array>
#include <string>
#include <utility>

namespace edgelink {
namespace {

// Seqs are never reused, so a server that has the zone's last change has all the earlier ones too.
constexpr const char* kCodePageSql = R"(
SELECT head.database_id, head.seq, (SELECT NOT pg_is_in_recovery()), head.timeline,
       head.pruned_through = $1::bigint OR EXISTS (SELECT FROM link_changes WHERE seq = $1),
       page.keys, page.next
FROM (SELECT * FROM link_log_head WHERE only_row OFFSET 0) head,
     link_code_page($2::text, $3::integer) page)";
constexpr std::array kCodePageProbe{"0", "", "0"};
constexpr PostgresStatement kCodePageStatement{"known codes", kCodePageSql, kCodePageProbe};

enum CodePageColumn { kHasLogCursor = PostgresRows::kFirstOwnColumn, kPageKeys, kNextPage };

constexpr std::int64_t kLoaderTickMs = 200;

}  // namespace

CodeLoader::CodeLoader(EventLoop& loop, const BackendConfig& config, Zone& zone,
                       std::function<bool()> holds_lease)
    : loop_(loop), config_(config), zone_(zone), holds_lease_(std::move(holds_lease)) {
  if (zone.known_codes().status() != KnownCodes::Status::kOff) tick_.set(0);
}

std::optional<CodePageRequest> CodeLoader::next_page() const {
  return holds_lease_() && ngx_exiting == 0 ? zone_.known_codes().next_page() : std::nullopt;
}

void CodeLoader::tick() {
  tick_.set(kLoaderTickMs);
  if (holds_lease_() && zone_.known_codes().status() == KnownCodes::Status::kOverfull &&
      !std::exchange(has_warned_, true)) {
    log_line(NGX_LOG_WARN, ngx_cycle->log,
             "the filter of known codes is overfull, so every guessed code is looked up; raise "
             "edgelink_known_codes and reload");
  }
  const std::optional<CodePageRequest> request = next_page();
  if (!request) return pool_.reset();
  // Each batch of an import by release 1.0.0 voids the load. So one begins only when it has been
  // wanted for a whole tick.
  if (std::exchange(load_at_last_tick_, request->load) != request->load) return;
  settled_load_ = request->load;
  if (!pool_) {
    pool_.emplace(PostgresContext{loop_, kCodePageStatement, config_.postgres_timeout_ms,
                                  [this] { read_soon_.post(); }},
                  config_.postgres, zone_.log());
  }
  read_page();
}

void CodeLoader::read_page() {
  PostgresConnection* connection = pool_ ? pool_->idle(Tier::kPrimary) : nullptr;
  const std::optional<CodePageRequest> request = next_page();
  if (connection == nullptr || !request || request->load != settled_load_) return;

  const std::string log_cursor = std::to_string(request->log_cursor);
  const std::string limit = std::to_string(page_size_.value());
  connection->run(
      kCodePageStatement,
      std::array{log_cursor.c_str(), request->page_cursor.c_str(), limit.c_str()},
      [this, request = *request, sent_at = loop_.clock.steady_ms()](const PostgresRows* rows) {
        if (rows == nullptr) return page_size_.failed();
        page_size_.succeeded(page_size_.value(), loop_.clock.steady_ms() - sent_at,
                             config_.postgres_timeout_ms);
        on_rows(request, *rows);
      });
}

void CodeLoader::on_rows(const CodePageRequest& request, const PostgresRows& rows) {
  const CodePage page{.database_id = rows.database_id(),
                      .has_log_cursor = rows.number(0, kHasLogCursor) == 1,
                      .keys = rows.text(0, kPageKeys),
                      .next = rows.text(0, kNextPage)};
  // The same page would be refused again until a poll has found out why, so the next tick retries.
  if (!zone_.known_codes().add_page(request, page)) settled_load_ = 0;
}

}  // namespace edgelink
