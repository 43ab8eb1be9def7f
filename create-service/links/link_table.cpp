#include "create-service/links/link_table.hpp"

#include <fmt/core.h>

#include "create-service/links/named_links.hpp"

namespace edgelink {
namespace {

// A disable takes a link over from a block, or lifting the block would undo it.
const std::string kDisableLinks = update_named_links(R"(
  disabled_at = now(), disabled_by = $3, disabled_reason = nullif($4, ''),
  deleted_at = CASE WHEN $5 THEN $6 ELSE deleted_at END)",
                                                     R"(
  disabled_at IS NULL OR ($5 AND deleted_at IS NULL)
  OR (starts_with(disabled_by, 'block:') AND NOT starts_with($3, 'block:')))");

const std::string kRestoreLinks = update_named_links(
    "disabled_at = NULL, disabled_by = NULL, disabled_reason = NULL, deleted_at = NULL",
    "disabled_at IS NOT NULL AND erased_at IS NULL AND ($5::text IS NULL OR disabled_by = $5)");

constexpr const char* kRecordStateChange = R"(
WITH changed AS ({})
INSERT INTO link_history (domain, code, action, actor, reason)
SELECT domain, code, '{}', $3, nullif($4, '') FROM changed)";

}  // namespace

std::optional<Link> find_link(Database& database, LinkKey key) {
  const Result result = database.query(
      std::string("SELECT ") + kLinkColumns + " FROM links WHERE domain = $1 AND code = $2",
      {key.domain, key.code});
  if (result.empty()) return std::nullopt;
  return link_from_row(result[0]);
}

std::vector<HistoryItem> link_history(Database& database, LinkKey key) {
  std::vector<HistoryItem> history;
  for (const Row row : database.query(R"(
      SELECT coalesce(event, action::text), actor, reason, done_at, changes FROM (
        SELECT *, sum(octet_length(changes::text)) OVER (ORDER BY id DESC) AS bytes
        FROM link_history WHERE domain = $1 AND code = $2 ORDER BY id DESC LIMIT 1000) AS latest
      WHERE coalesce(bytes, 0) <= 2000000 ORDER BY id DESC)",
                                      {key.domain, key.code})) {
    history.push_back({std::string(row.text(0)), std::string(row.text(1)), row.optional_text(2),
                       row.time(3), std::string(row.text(4))});
  }
  return history;
}

std::int64_t drop_expired_targets(Database& database, std::int64_t limit, Duration age) {
  constexpr const char* kIsDue = "expires_at <= $3 AND url IS NOT NULL";
  const Time before = database.query("SELECT trusted_now() - $1::interval", {age})[0].time(0);
  const Result due = database.query(
      "SELECT domain, code FROM links WHERE expires_at <= $1 AND url IS NOT NULL "
      "ORDER BY expires_at LIMIT $2",
      {before, limit});
  if (due.empty()) return 0;
  const Statement lock = lock_links(keys_in(due));
  return database.connection()
      .batch({lock,
              {update_named_links("url = NULL, rules = NULL", kIsDue),
               {lock.params[0], lock.params[1], before}}})[1]
      .affected();
}

std::size_t change_link_states(Database& database, const std::vector<LinkKey>& keys,
                               const StateChange& change, std::vector<Statement> before) {
  const bool disables = change.kind == ChangeKind::kDisable;
  Statement lock = lock_links(keys);
  Statement write{
      fmt::format(kRecordStateChange, disables ? kDisableLinks : kRestoreLinks,
                  kind_name(change.kind)),
      {lock.params[0], lock.params[1], change.attribution.actor, change.attribution.reason,
       disables ? Param(change.deletes) : Param(change.only_disabled_by)}};
  if (disables) write.params.emplace_back(current_time());
  before.push_back(std::move(lock));
  before.push_back(std::move(write));
  return write_and_log_history(database, std::move(before), keys).back().affected();
}

std::vector<Link> enabled_links_of_key(Database& database, const std::string& key_id,
                                       const Link* after, std::int64_t limit) {
  const Link start = after != nullptr ? *after : Link{};
  std::vector<Link> links;
  for (const Row row :
       database.query(std::string("SELECT ") + kLinkColumns + R"( FROM links
      WHERE key_id = $1 AND (created_at, code, domain) > ($2, $3, $4)
        AND (disabled_at IS NULL OR starts_with(disabled_by, 'block:'))
      ORDER BY created_at, code, domain LIMIT $5)",
                      {key_id, start.created_at, start.code, start.domain, limit})) {
    links.push_back(link_from_row(row));
  }
  return links;
}

}  // namespace edgelink
