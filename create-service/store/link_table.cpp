#include "create-service/store/link_table.hpp"

namespace edgelink {
namespace {

// Rows are locked in key order, so that two bulk changes cannot deadlock. The log comes last.
// A disable takes a link over from a block, or lifting the block would undo it.
constexpr const char* kChangeState = R"(
WITH locked AS (
  SELECT domain, code FROM links JOIN unnest($1::text[], $2::text[]) AS named (domain, code)
  USING (domain, code)
  WHERE (disabled_at IS NULL) = ($3::link_change_kind = 'disable')
     OR ($3 = 'disable' AND starts_with(disabled_by, 'block:') AND NOT starts_with($4, 'block:'))
  ORDER BY domain, code FOR UPDATE OF links
), changed AS (
  UPDATE links SET disabled_at = CASE WHEN $3 = 'disable' THEN now() END,
                   disabled_by = CASE WHEN $3 = 'disable' THEN $4::text END,
                   disabled_reason = CASE WHEN $3 = 'disable' THEN nullif($5::text, '') END
  FROM locked WHERE links.domain = locked.domain AND links.code = locked.code
  RETURNING links.domain, links.code
), recorded AS (
  INSERT INTO link_history (domain, code, action, actor, reason)
  SELECT domain, code, $3, $4, nullif($5, '') FROM changed
  RETURNING action, domain, code
)
SELECT log_link_changes(coalesce(array_agg(action), '{}'), array_agg(domain), array_agg(code)),
       count(*)
FROM recorded)";

constexpr const char* kDropTargets = R"(
WITH due AS (
  SELECT domain, code FROM links WHERE expires_at <= now() - $2::interval AND url IS NOT NULL
  ORDER BY expires_at LIMIT $1 FOR UPDATE SKIP LOCKED
), dropped AS (
  UPDATE links SET url = NULL FROM due WHERE links.domain = due.domain AND links.code = due.code
  RETURNING 1
)
SELECT count(*) FROM dropped)";

}  // namespace

std::optional<Link> find_link(Database& database, LinkKey key) {
  const Result result = database.query(
      std::string("SELECT ") + kLinkColumns + " FROM links WHERE domain = $1 AND code = $2",
      {key.domain, key.code});
  if (result.empty()) return std::nullopt;
  return link_from_row(result[0]);
}

std::size_t change_link_states(Connection& connection, ChangeKind kind,
                               const std::vector<LinkKey>& keys, const Attribution& attribution) {
  return connection
      .query(kChangeState, {array_of(keys, &LinkKey::domain), array_of(keys, &LinkKey::code),
                            kind_name(kind), attribution.actor, attribution.reason})[0]
      .integer(1);
}

std::vector<HistoryItem> link_history(Database& database, LinkKey key) {
  std::vector<HistoryItem> history;
  for (const Row row : database.query("SELECT action, actor, reason, done_at FROM link_history "
                                      "WHERE domain = $1 AND code = $2 "
                                      "ORDER BY id DESC LIMIT 1000",
                                      {key.domain, key.code})) {
    history.push_back(
        {std::string(row.text(0)), std::string(row.text(1)), row.optional_text(2), row.time(3)});
  }
  return history;
}

std::int64_t drop_expired_targets(Database& database, std::int64_t limit, Duration age) {
  return database.query(kDropTargets, {limit, age})[0].integer(0);
}

}  // namespace edgelink
