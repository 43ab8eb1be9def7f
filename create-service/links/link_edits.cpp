#include "create-service/links/link_edits.hpp"

#include "create-service/links/named_links.hpp"

namespace edgelink {
namespace {

constexpr int kTransferAttempts = 3;

// Release 1.0.0's edges revoke their copies only for a disable or a restore, and take any kind that
// they do not know for a create. So an edit is logged as a restore.
constexpr const char* kUpdateLink = R"(
WITH edited AS (
  UPDATE links SET url = nullif($4, ''), owner = $5, starts_at = $6, expires_at = $7, status = $8,
                   cdn_ttl = $9, forward_query = $10, replace_query = $11, rules = $12, title = $13,
                   tags = nullif($14::text[], '{}'), revision = revision + 1,
                   edited_at = coalesce($20, edited_at), expired_url = $21, forward_path = $22
  WHERE domain = $1 AND code = $2 AND revision = $3
  RETURNING domain, code)
INSERT INTO link_history (domain, code, action, event, actor, reason, changes)
SELECT domain, code, CASE WHEN $19 THEN 'restore'::link_change_kind END, $15, $16, nullif($17, ''),
       $18::jsonb
FROM edited)";

// As a part of that statement, this would make Citus send the edited row to every worker, and so
// fail while any is down.
constexpr const char* kListChangedTags =
    "INSERT INTO click_changed_tags (domain, code) SELECT $1, $2 WHERE $3::jsonb ? 'tags'";

// A handover changes the owner in click_totals too, and locks those rows before the links. Were it
// to wait for counting with a link locked, a takedown would wait for both. It inserts any that are
// missing, because a first click may be doing so with the old owner, and only an insert waits for
// that.
constexpr const char* kLockTotalOfEdited = R"(
INSERT INTO click_totals AS total (domain, code, owner)
SELECT domain, code, owner FROM links WHERE domain = $1 AND code = $2 AND owner <> $3
ON CONFLICT (domain, code) DO UPDATE SET owner = total.owner WHERE false)";

constexpr const char* kLockTotalsOfTransferred = R"(
INSERT INTO click_totals AS total (domain, code, owner)
SELECT domain, code, $3 FROM unnest($1::text[], $2::text[]) AS named (domain, code)
ORDER BY domain COLLATE "C", code COLLATE "C"
ON CONFLICT (domain, code) DO UPDATE SET owner = total.owner WHERE false)";

constexpr const char* kMoveClicks = R"(
UPDATE click_totals AS total SET owner = links.owner
FROM links JOIN unnest($1::text[], $2::text[]) AS named (domain, code) USING (domain, code)
WHERE total.domain = links.domain AND total.code = links.code AND total.owner <> links.owner
  AND total.code = ANY ($2) AND links.code = ANY ($2))";

const std::string kTransferLinks =
    "WITH moved AS (" + update_named_links("owner = $4", "owner = $3") + R"()
INSERT INTO link_history (domain, code, event, actor, reason, changes)
SELECT domain, code, 'transfer', $5, nullif($6, ''),
       jsonb_build_object('owner', jsonb_build_object('old', $3::text, 'new', $4::text))
FROM moved)";

// The sums of clicks name tags too. Counting locks their rows, and a takedown must not wait for it,
// so a job removes them. The link must be locked first, or an edit could add a tag after this list.
constexpr const char* kListErasedTags = R"(
WITH link AS (SELECT owner, tags FROM links WHERE domain = $1 AND code = $2),
     history AS (SELECT changes FROM link_history WHERE domain = $1 AND code = $2)
INSERT INTO click_erased_tags (tag, owner, domain, code)
SELECT tag, owner, $1, $2
FROM (SELECT unnest(tags) AS tag FROM link UNION
      SELECT jsonb_path_query(changes, '$.tags.*[*] ? (@ != null)') #>> '{}' FROM history) AS tags,
     (SELECT owner FROM link UNION
      SELECT changes #>> '{owner,old}' FROM history WHERE changes ? 'owner') AS owners)";

constexpr const char* kEraseLink = R"(
WITH erased AS (
  UPDATE links SET url = NULL, rules = NULL, expired_url = NULL, title = NULL, tags = NULL,
                   erased_at = now(), disabled_at = now(), disabled_by = $3, disabled_reason = nullif($4, ''),
                   revision = revision + 1
  WHERE domain = $1 AND code = $2 AND erased_at IS NULL
  RETURNING domain, code
)
INSERT INTO link_history (domain, code, action, event, actor, reason)
SELECT domain, code, 'disable', 'erase', $3, nullif($4, '') FROM erased)";

// A statement of its own, so that it sees an edit that the erasure waited for. The history still
// says which fields changed.
constexpr const char* kEraseHistory = R"(
UPDATE link_history SET changes = (
  SELECT jsonb_object_agg(key, CASE WHEN key IN ('url', 'rules', 'expired_url', 'title', 'tags')
                                    THEN '{"old": null, "new": null}' ELSE value END)
  FROM jsonb_each(changes))
WHERE domain = $1 AND code = $2 AND changes IS NOT NULL)";

}  // namespace

std::optional<Link> update_link(Database& database, const Link& edited, const EditRecord& record) {
  const std::vector keys{edited.key()};
  const std::vector<Result> results = write_and_log_history(
      database,
      {{kLockTotalOfEdited, {edited.domain, edited.code, edited.owner}},
       {kUpdateLink,
        {edited.domain,
         edited.code,
         edited.revision,
         edited.url,
         edited.owner,
         edited.starts_at,
         edited.expires_at,
         edited.status,
         edited.cdn_ttl,
         edited.forward_query,
         edited.replace_query,
         rules_column(edited.rules),
         edited.title,
         edited.tags,
         record.event,
         record.attribution.actor,
         record.attribution.reason,
         record.changes,
         record.changes_answer,
         record.event == "edit" ? std::optional(current_time()) : std::nullopt,
         edited.expired_url,
         edited.forward_path}},
       {kMoveClicks, {array_of(keys, &LinkKey::domain), array_of(keys, &LinkKey::code)}},
       {kListChangedTags, {edited.domain, edited.code, record.changes}},
       {std::string("SELECT ") + kLinkColumns + " FROM links WHERE domain = $1 AND code = $2",
        {edited.domain, edited.code}}},
      keys);
  if (results[1].affected() == 0) return std::nullopt;
  return link_from_row(results.back()[0]);
}

std::int64_t transfer_links(Database& database, const std::string& from, const std::string& to,
                            const std::optional<std::vector<std::string>>& domains,
                            const Attribution& attribution, std::int64_t limit) {
  // With "=", the owner would drop out of the order, and the planner could walk all owners' links.
  const Result next = database.query(R"(
      SELECT domain, code FROM links
      WHERE owner BETWEEN $1 AND $1 AND ($2::text[] IS NULL OR domain = ANY ($2))
      ORDER BY owner, created_at, code, domain LIMIT $3)",
                                     {from, domains, limit});
  if (next.empty()) return 0;
  const Statement lock = lock_links(keys_in(next));
  const Param& their_domains = lock.params[0];
  const Param& codes = lock.params[1];
  const std::vector<Statement> statements{
      {kLockTotalsOfTransferred, {their_domains, codes, from}},
      lock,
      {kTransferLinks, {their_domains, codes, from, to, attribution.actor, attribution.reason}},
      {kMoveClicks, lock.params}};
  // Counting locks totals in two passes, so it can deadlock with this single one.
  for (int attempt = 1;; ++attempt) {
    try {
      return database.connection().batch(statements)[2].affected();
    } catch (const SqlError& error) {
      if (!error.is_conflict() || attempt == kTransferAttempts) throw;
    }
  }
}

bool erase_link(Database& database, LinkKey key, const Attribution& attribution) {
  const auto results = write_and_log_history(
      database,
      {{"SELECT code FROM links WHERE domain = $1 AND code = $2 FOR UPDATE",
        {key.domain, key.code}},
       {kListErasedTags, {key.domain, key.code}},
       {kEraseLink, {key.domain, key.code, attribution.actor, attribution.reason}},
       {kEraseHistory, {key.domain, key.code}},
       {"INSERT INTO click_changed_tags (domain, code) VALUES ($1, $2)", {key.domain, key.code}}},
      {key});
  return results[2].affected() > 0;
}

std::vector<std::string> owners_of_link(Database& database, LinkKey key) {
  return database
      .query(R"(
      SELECT ARRAY(SELECT owner FROM links WHERE domain = $1 AND code = $2
                   UNION SELECT changes #>> '{owner,old}' FROM link_history
                   WHERE domain = $1 AND code = $2 AND changes ? 'owner'))",
             {key.domain, key.code})[0]
      .text_list(0);
}

}  // namespace edgelink
