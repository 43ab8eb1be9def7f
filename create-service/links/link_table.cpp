#include "create-service/links/link_table.hpp"

#include <fmt/format.h>

#include "create-service/base/json.hpp"
#include "create-service/links/link_metrics.hpp"

namespace edgelink {
namespace {

constexpr std::int64_t kLinksPerCommit = 1000;
// Each search steps over the dead index entries of all links changed so far. So we search seldom.
constexpr std::int64_t kKeysPerSearch = 100'000;

// In every statement on several links, $1 and $2 name them, as arrays of domains and of codes.
// Citus cannot tell from a join which shards are needed. ANY tells it.
constexpr const char* kNamed = "unnest($1::text[], $2::text[]) AS named (its_domain, its_code)";
constexpr const char* kIsNamed = "domain = its_domain AND code = its_code AND code = ANY ($2)";

// Follows SELECT and its columns. A condition may follow it, after AND.
const std::string kFromNamedLinks = fmt::format(" FROM links, {} WHERE {}", kNamed, kIsNamed);

// IS TRUE hides the condition from the planner. It could otherwise take an index of that, such as
// the owner's, and read all of the owner's links for each thousand that are named.
std::string update_named(std::string_view assignments, std::string_view condition) {
  return fmt::format(
      "UPDATE links SET revision = revision + 1, {} FROM {} WHERE {} AND ({}) IS TRUE", assignments,
      kNamed, kIsNamed, condition);
}

// Adds to the history of the links that `update` changes. $3 is the actor, and $4 the reason.
std::string with_history(std::string_view update, std::string_view columns,
                         std::string_view values) {
  return fmt::format(R"(
      WITH changed AS ({} RETURNING domain, code)
      INSERT INTO link_history (domain, code, actor, reason, {})
      SELECT domain, code, $3, nullif($4, ''), {} FROM changed)",
                     update, columns, values);
}

// Lifting a block or a blocklist's entry restores the links that it disabled. So any other disable
// of such a link must replace that one, or it would be undone with it.
std::string is_liftable(std::string_view actor) {
  return fmt::format("({0} = 'blocklist' OR starts_with({0}, 'block:'))", actor);
}

// $5 says whether the actor is an admin, as commands and jobs are.
const std::string kDisableLinks = with_history(
    update_named(
        "disabled_at = now(), disabled_by = $3, disabled_reason = nullif($4, ''), "
        "disabled_by_admin = $5",
        fmt::format(
            "disabled_at IS NULL OR ({} AND NOT {}) OR ($5 AND NOT {} AND erased_at IS NULL "
            "AND NOT coalesce(disabled_by_admin, disabled_by <> owner))",
            is_liftable("disabled_by"), is_liftable("$3"), is_liftable("$3"))),
    "action", "'disable'");

// It has no `action`, since no answer changes. An actor's repeated disable is recorded once.
constexpr const char* kRecordFurtherDisable = R"(
INSERT INTO link_history (domain, code, event, actor, reason)
SELECT domain, code, 'disable', $3, nullif($4, '') FROM links
WHERE domain = $1 AND code = $2 AND disabled_by <> $3 AND erased_at IS NULL AND NOT EXISTS (
  SELECT 1 FROM link_history
  WHERE domain = $1 AND code = $2 AND actor = $3 AND coalesce(event, action::text) = 'disable'
    AND id > (SELECT coalesce(max(id), 0) FROM link_history
              WHERE domain = $1 AND code = $2 AND action = 'restore' AND event IS NULL)))";

const std::string kRestoreLinks = with_history(
    update_named(
        "disabled_at = NULL, disabled_by = NULL, disabled_reason = NULL, disabled_by_admin = NULL, "
        "deleted_at = NULL",
        "disabled_at IS NOT NULL AND erased_at IS NULL AND ($5::text IS NULL OR disabled_by = $5)"),
    "action", "'restore'");

// Its first parameters are given_values().
constexpr const char* kUpdateLink = R"(
WITH edited AS (
  UPDATE links SET url = $3, owner = $4, expires_at = $5, status = $6, cdn_ttl = $7,
                   forward_query = $8, title = $9, tags = $10, starts_at = $11, rules = $12,
                   replace_query = $13, expired_url = $14, forward_path = $15,
                   revision = revision + 1, edited_at = coalesce($17, edited_at)
  WHERE domain = $1 AND code = $2 AND revision = $16
  RETURNING domain, code)
INSERT INTO link_history (domain, code, action, event, actor, reason, changes)
SELECT domain, code, CASE WHEN $18 THEN 'edit'::link_change_kind END, $19, $20, nullif($21, ''),
       $22::jsonb
FROM edited)";

// As a part of the update, this would make Citus send the changed rows to every worker, and so fail
// while any is down.
const std::string kReportOwners =
    "INSERT INTO link_events (kind, domain, code, owner) SELECT 'transfer', domain, code, owner" +
    kFromNamedLinks;

const std::string kTransferLinks =
    with_history(update_named("owner = $6", "owner = $5"), "event, changes",
                 "'transfer', jsonb_build_object('owner', jsonb_build_object('old', $5::text, "
                 "'new', $6::text))");

// $3 are the old tags, and $4 the new one or NULL.
const std::string kReportRenames =
    "INSERT INTO link_events (kind, domain, owner, tag, new_tag) "
    "SELECT DISTINCT 'rename', domain, owner, ($3::text[])[1], $4::text" +
    kFromNamedLinks + " AND (tags && $3) IS TRUE AND $4 IS NOT NULL";

// It passes over a link that is no longer $6's. No edge sees tags, so the history has no `action`.
constexpr const char* kReplaceTags = R"(
WITH edited AS (
  UPDATE links SET revision = revision + 1, edited_at = now(), tags = nullif(ARRAY(
      SELECT CASE WHEN tag = ANY ($3::text[]) THEN $4::text ELSE tag END
      FROM unnest(tags) WITH ORDINALITY AS had (tag, place)
      WHERE $4::text IS NOT NULL OR tag <> ALL ($3::text[])
      GROUP BY 1 ORDER BY min(place)), '{{}}')
  FROM (SELECT its_domain, its_code, tags AS old_tags {}
          AND (tags && $3 AND ($6::text IS NULL OR owner = $6)) IS TRUE OFFSET 0) AS named
  WHERE {}
  RETURNING domain, code, old_tags, coalesce(tags, '{{}}') AS new_tags)
INSERT INTO link_history (domain, code, event, actor, changes)
SELECT domain, code, 'edit', $5,
       jsonb_build_object('tags', jsonb_build_object('old', old_tags, 'new', new_tags))
FROM edited)";

// Every tag that the link has had, with every owner.
constexpr const char* kReportErasedTags = R"(
WITH link AS (SELECT owner, tags FROM links WHERE domain = $1 AND code = $2),
     history AS (SELECT changes FROM link_history WHERE domain = $1 AND code = $2)
INSERT INTO link_events (kind, tag, owner, domain, code)
SELECT 'erase', tag, owner, $1, $2
FROM (SELECT unnest(tags) AS tag FROM link UNION
      SELECT jsonb_path_query(changes, '$.tags.*[*] ? (@ != null)') #>> '{}' FROM history) AS tags,
     (SELECT owner FROM link UNION
      SELECT changes #>> '{owner,old}' FROM history WHERE changes ? 'owner') AS owners)";

const std::string kEraseLinks = with_history(
    update_named("url = NULL, rules = NULL, expired_url = NULL, title = NULL, tags = NULL, "
                 "erased_at = now(), disabled_at = now(), disabled_by = $3, "
                 "disabled_reason = nullif($4, ''), disabled_by_admin = true",
                 "erased_at IS NULL"),
    "action, event", "'disable', 'erase'");

// A history item's changes, which still say that these fields changed, but not from or to what.
std::string changes_without(std::initializer_list<std::string_view> fields) {
  std::string sql = "changes";
  for (const std::string_view field : fields) {
    sql = fmt::format(R"(jsonb_set({}, '{{{}}}', '{{"old": null, "new": null}}', false))", sql,
                      field);
  }
  return sql;
}

// A block's actor names the host.
const std::string kEraseHistory =
    fmt::format(R"(
UPDATE link_history
SET changes = {},
    actor = CASE WHEN starts_with(actor, 'block:host:') THEN 'block:host' ELSE actor END
WHERE domain = $1 AND code = $2)",
                changes_without({"url", "rules", "expired_url", "title", "tags"}));

const std::string kCleanHistory =
    fmt::format(R"(
UPDATE link_history SET changes = {}
WHERE changes IS NOT NULL AND code = ANY ($2)
  AND (domain, code) IN (SELECT domain, code {} AND (url IS NULL) IS TRUE))",
                changes_without({"url", "rules", "expired_url"}), kFromNamedLinks);

// Edges and Redis must let go of a dropped target too, though no answer changes. A change of the
// kind `create` does just that: they drop their copy, but nothing is revoked and no CDN is purged.
constexpr const char* kLogDroppedTargets = R"(
SELECT log_link_writes(array_fill('create'::link_change_kind, ARRAY[cardinality($2::text[])]),
                       $1::text[], $2::text[]))";

// The parameters of a statement on several links: their keys, and then `more`.
Params naming(const std::vector<LinkKey>& keys, Params more = {}) {
  more.insert(more.begin(), {array_of(keys, &LinkKey::domain), array_of(keys, &LinkKey::code)});
  return more;
}

// Runs the statements as one transaction, in one round trip, and returns their results.
std::vector<Result> run_and_log(Database& database, const WrittenLinks& written,
                                std::vector<Statement> statements) {
  Connection connection = database.connection();
  statements.insert(statements.begin(), Statement{"BEGIN"});
  Transaction transaction(connection, std::move(statements));
  return commit_and_log(transaction, written);
}

// Runs `before`, locks the links, runs `writes`, and logs what those have added to the history, all
// in one transaction. Returns the results of `writes`. Locking in one order rules out deadlocks,
// and each later statement sees what the last holder of a lock has written.
std::vector<Result> write_links(Database& database, const std::vector<LinkKey>& keys,
                                const std::vector<Statement>& writes,
                                std::vector<Statement> before = {}) {
  before.push_back(steer_planner(Plan::kIndexProbes));
  before.push_back({"SELECT lock_links($1::text[], $2::text[])", naming(keys)});
  before.insert(before.end(), writes.begin(), writes.end());
  const std::vector<Result> results = run_and_log(database, {.changed = keys}, std::move(before));
  return {results.end() - std::ssize(writes), results.end()};
}

// Adds the links that a statement has changed to the metric, and returns how many they are.
std::int64_t count_writes(std::string_view action, const Result& result) {
  link_writes.add({action}, result.affected());
  return result.affected();
}

// The keys in the first two columns of up to `count` rows. They point into `rows`.
std::vector<LinkKey> keys_in(const Result& rows, std::size_t first, std::size_t count) {
  std::vector<LinkKey> keys;
  for (std::size_t i = first; i < rows.size() && keys.size() < count; ++i) {
    keys.push_back({rows[i].text(0), rows[i].text(1)});
  }
  return keys;
}

// `write` returns how many links it changed. A link that it has changed must no longer pass both
// the filter and `condition`.
BulkOutcome change_all(Database& database, const LinkFilter& filter, std::string_view condition,
                       const BulkRun& run,
                       const std::function<std::int64_t(const std::vector<LinkKey>&)>& write) {
  const auto search = [&](std::int64_t limit) {
    Binder bind;
    const std::string sql = fmt::format("SELECT domain, code FROM links WHERE {} AND ({}) LIMIT {}",
                                        filter_sql(filter, bind), condition, limit);
    Connection connection = database.connection();
    connection.set_timeout(std::chrono::minutes(10));
    return connection.batch({steer_planner(Plan::kIndexes), {sql, bind.params}}).back();
  };
  BulkOutcome outcome;
  for (std::int64_t left = run.limit; left > 0 && !outcome.is_complete; left -= kKeysPerSearch) {
    const std::int64_t wanted = std::min(kKeysPerSearch, left);
    const Result found = search(wanted);
    for (std::size_t done = 0; done < found.size(); done += kLinksPerCommit) {
      outcome.links += write(keys_in(found, done, kLinksPerCommit));
      if (run.on_progress) run.on_progress(outcome.links);
    }
    outcome.is_complete = std::ssize(found) < wanted;
  }
  return outcome;
}

}  // namespace

std::optional<Link> find_link(Database& database, LinkKey key) {
  const Result result = database.query(
      std::string("SELECT ") + kLinkColumns + " FROM links WHERE domain = $1 AND code = $2",
      {key.domain, key.code});
  if (result.empty()) return std::nullopt;
  return link_from_row(result[0]);
}

Json link_history(Database& database, LinkKey key) {
  Json history = Json::array();
  for (const Row row : database.query(R"(
      SELECT coalesce(event, action::text), actor, reason, done_at, changes FROM (
        SELECT *, sum(octet_length(changes::text)) OVER (ORDER BY id DESC) AS bytes
        FROM link_history WHERE domain = $1 AND code = $2 ORDER BY id DESC LIMIT 1000) AS latest
      WHERE coalesce(bytes, 0) <= 2000000 ORDER BY id DESC)",
                                      {key.domain, key.code})) {
    history.push_back({{"action", row.text(0)},
                       {"by", row.text(1)},
                       {"reason", json_or_null(row.optional_text(2))},
                       {"at", format_rfc3339(row.time(3))}});
    if (!row.is_null(4)) history.back()["changes"] = Json::parse(row.text(4));
  }
  return history;
}

std::optional<Link> update_link(Database& database, const Link& edited, const Json& changes,
                                const Attribution& attribution, bool changes_answer) {
  const std::vector keys{edited.key()};
  const bool is_transfer = changes.size() == 1 && changes.contains("owner");
  const char* event = is_transfer ? "transfer" : "edit";
  const auto edited_at = is_transfer ? std::nullopt : std::optional(current_time());
  std::vector<Statement> writes{
      {kUpdateLink,
       given_values(edited, {edited.revision, edited_at, changes_answer, event, attribution.actor,
                             attribution.reason, json_text(changes)})}};
  if (changes.contains("owner")) writes.push_back({kReportOwners, naming(keys)});
  writes.push_back({std::string("SELECT ") + kLinkColumns + kFromNamedLinks, naming(keys)});
  const std::vector<Result> results = write_links(database, keys, writes);
  if (count_writes(event, results[0]) == 0) return std::nullopt;
  return link_from_row(results.back()[0]);
}

Result confirm_links(Database& database, const std::vector<LinkKey>& keys) {
  const std::string sql = std::string("SELECT ") + kLinkColumns +
                          " FROM links WHERE domain = ANY ($1) AND code = ANY ($2)";
  return run_and_log(database, {.found = keys}, {{sql, naming(keys)}}).back();
}

std::size_t disable_links(Database& database, const std::vector<LinkKey>& keys,
                          const Attribution& attribution, std::vector<Statement> before) {
  const Statement disable{kDisableLinks,
                          naming(keys, {attribution.actor, attribution.reason, true})};
  return count_writes("disable", write_links(database, keys, {disable}, std::move(before))[0]);
}

std::size_t restore_links(Database& database, const std::vector<LinkKey>& keys,
                          const Attribution& attribution,
                          const std::optional<std::string>& only_disabled_by) {
  const Statement restore{kRestoreLinks,
                          naming(keys, {attribution.actor, attribution.reason, only_disabled_by})};
  return count_writes("restore", write_links(database, keys, {restore})[0]);
}

void disable_link(Database& database, LinkKey key, const Attribution& attribution, bool by_admin,
                  bool deletes) {
  const auto& [actor, reason] = attribution;
  std::vector<Statement> writes{{kDisableLinks, naming({key}, {actor, reason, by_admin})},
                                {kRecordFurtherDisable, {key.domain, key.code, actor, reason}}};
  if (deletes) {
    writes.push_back(
        {update_named("deleted_at = $3", "deleted_at IS NULL"), naming({key}, {current_time()})});
  }
  count_writes("disable", write_links(database, {key}, writes)[0]);
}

void erase_link(Database& database, LinkKey key, const Attribution& attribution) {
  const Params its_key{key.domain, key.code};
  const std::vector<Result> results = write_links(
      database, {key},
      // lock_links() does nothing on Citus, and an edit must not add a tag after they are listed.
      {{"SELECT code FROM links WHERE domain = $1 AND code = $2 FOR UPDATE", its_key},
       {kReportErasedTags, its_key},
       {kEraseHistory, its_key},
       {kEraseLinks, naming({key}, {attribution.actor, attribution.reason})}});
  count_writes("erase", results.back());
}

// A link's `expired_url` is what it answers by then, so that stays.
std::int64_t drop_expired_targets(Database& database, std::int64_t limit, Duration age) {
  const Time before = database.query("SELECT trusted_now() - $1::interval", {age})[0].time(0);
  const Result due = database.query(
      "SELECT domain, code FROM links WHERE expires_at <= $1 AND url IS NOT NULL "
      "ORDER BY expires_at LIMIT $2",
      {before, limit});
  if (due.empty()) return 0;
  const std::vector<LinkKey> keys = keys_in(due, 0, due.size());
  const Statement drop{
      update_named("url = NULL, rules = NULL", "expires_at <= $3 AND url IS NOT NULL"),
      naming(keys, {before})};
  return write_links(database, keys,
                     {drop, {kCleanHistory, naming(keys)}, {kLogDroppedTargets, naming(keys)}})[0]
      .affected();
}

BulkOutcome disable_all(Database& database, const LinkFilter& filter,
                        const Attribution& attribution, const BulkRun& run) {
  const BulkOutcome outcome =
      change_all(database, filter, "disabled_at IS NULL OR " + is_liftable("disabled_by"), run,
                 [&](const auto& keys) { return disable_links(database, keys, attribution, {}); });
  relay_all_changes(database);
  return outcome;
}

BulkOutcome transfer_all(Database& database, const LinkFilter& filter, const std::string& to,
                         const Attribution& attribution, const BulkRun& run) {
  return change_all(database, filter, "true", run, [&](const std::vector<LinkKey>& keys) {
    const Statement transfer{
        kTransferLinks, naming(keys, {attribution.actor, attribution.reason, filter.owner, to})};
    const Statement report{kReportOwners, naming(keys)};
    return count_writes("transfer", write_links(database, keys, {transfer, report})[0]);
  });
}

BulkOutcome replace_tags(Database& database, const LinkFilter& filter,
                         const std::optional<std::string>& replacement, const std::string& actor,
                         const BulkRun& run) {
  const std::vector<std::string>& tags = filter.with_tags.tags;
  const std::string sql = fmt::format(kReplaceTags, kFromNamedLinks, kIsNamed);
  return change_all(database, filter, "true", run, [&](const std::vector<LinkKey>& keys) {
    return write_links(database, keys,
                       {{kReportRenames, naming(keys, {tags, replacement})},
                        {sql, naming(keys, {tags, replacement, actor, filter.owner})}})[1]
        .affected();
  });
}

}  // namespace edgelink
