#include "create-service/store/link_table.hpp"

namespace edgelink {
namespace {

// Rows are locked in key order, so that two bulk changes cannot deadlock. The log comes last.
// A disable takes a link over from a block, or lifting the block would undo it.
constexpr const char* kChangeState = R"(
WITH locked AS (
  SELECT domain, code FROM links JOIN unnest($1::text[], $2::text[]) AS named (domain, code)
  USING (domain, code)
  WHERE CASE WHEN $3::link_change_kind = 'disable'
             THEN disabled_at IS NULL OR ($7 AND deleted_at IS NULL)
                  OR (starts_with(disabled_by, 'block:') AND NOT starts_with($4, 'block:'))
             ELSE disabled_at IS NOT NULL AND erased_at IS NULL
                  AND ($6::text IS NULL OR disabled_by = $6) END
  ORDER BY domain, code FOR UPDATE OF links
), changed AS (
  UPDATE links SET disabled_at = CASE WHEN $3 = 'disable' THEN now() END,
                   disabled_by = CASE WHEN $3 = 'disable' THEN $4::text END,
                   disabled_reason = CASE WHEN $3 = 'disable' THEN nullif($5::text, '') END,
                   deleted_at = CASE WHEN $7 THEN now() WHEN $3 = 'disable' THEN deleted_at END,
                   revision = revision + 1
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
  SELECT domain, code FROM links WHERE expires_at <= trusted_now() - $2::interval AND url IS NOT NULL
  ORDER BY expires_at LIMIT $1 FOR UPDATE SKIP LOCKED
), dropped AS (
  UPDATE links SET url = NULL, rules = NULL, revision = revision + 1
  FROM due WHERE links.domain = due.domain AND links.code = due.code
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
  return database.query(kDropTargets, {limit, age})[0].integer(0);
}

std::size_t change_link_states(Database& database, const std::vector<LinkKey>& keys,
                               const StateChange& change, std::vector<Statement> before) {
  before.push_back({kChangeState,
                    {array_of(keys, &LinkKey::domain), array_of(keys, &LinkKey::code),
                     kind_name(change.kind), change.attribution.actor, change.attribution.reason,
                     change.only_disabled_by, change.deletes}});
  return database.connection().batch(before).back()[0].integer(1);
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
