#include "create-service/links/create/link_inserts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "create-service/postgres/distribution.hpp"

namespace edgelink {
namespace {

// Sorted, so that instances cannot deadlock.
constexpr const char* kInsertLinks = R"(
INSERT INTO links (domain, code, url, owner, expires_at, status, cdn_ttl, forward_query, title, tags,
                   private_length, starts_at, rules, replace_query, key_id, created_at)
SELECT domain, code, url, owner, expires_at, status, cdn_ttl, forward_query, title,
       nullif(tags, '{}')::text[], CASE WHEN length > 7 THEN length END, starts_at, rules,
       replace_query, key_id, $16
FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::timestamptz[], $6::smallint[],
            $7::integer[], $8::boolean[], $9::text[], $10::text[], $11::smallint[],
            $12::timestamptz[], $13::jsonb[], $14::boolean[], $15::text[])
     AS wanted (domain, code, url, owner, expires_at, status, cdn_ttl, forward_query, title, tags,
                length, starts_at, rules, replace_query, key_id)
ORDER BY domain COLLATE "C", code COLLATE "C"
)";

// Creates that would reuse one target take turns. Targets share 64 locks, which keeps a large batch
// within PostgreSQL's lock table.
constexpr const char* kLockTargets = R"(
SELECT pg_advisory_xact_lock(hashtext('edgelink reuse'), bucket)
FROM (SELECT DISTINCT (target_hash(owner, url) & 63)::integer AS bucket
      FROM unnest($1::text[], $2::text[]) AS wanted (owner, url) ORDER BY 1) AS buckets)";

// A few targets get a lock each, so that two such groups seldom wait for each other. They also hold
// the shared locks above, in a mode that keeps out only a large batch.
constexpr const char* kLockFewTargets = R"(
SELECT pg_advisory_xact_lock_shared(hashtext('edgelink reuse'), bucket), pg_advisory_xact_lock(hash)
FROM (SELECT (target_hash(owner, url) & 63)::integer AS bucket, target_hash(owner, url) AS hash
      FROM unnest($1::text[], $2::text[]) AS wanted (owner, url) ORDER BY 1, 2) AS targets)";

// The order leaves the planner no way but the index, however common one target is.
constexpr const char* kFindAnyTarget = R"(
SELECT 1 FROM links WHERE target_hash(owner, url) = ANY (ARRAY(
  SELECT target_hash(owner, url) FROM unnest($1::text[], $2::text[]) AS wanted (owner, url)))
ORDER BY target_hash(owner, url) LIMIT 1)";

constexpr const char* kLinksToReuse = R"(
unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::integer[], $6::smallint[], $7::integer[],
       $8::boolean[], $9::timestamptz[], $10::jsonb[], $11::boolean[]) WITH ORDINALITY
  AS wanted (owner, url, domain, alias, length, status, cdn_ttl, forward_query, starts_at, rules,
             replace_query, place))";

// A length over 7 asks for a code that is hard to guess, which a chosen one is not, however long.
// A length under 7 asks for a short one.
constexpr const char* kIsReusable = R"(
link.owner = wanted.owner AND link.url = wanted.url AND link.domain = wanted.domain
AND disabled_at IS NULL AND (expires_at IS NULL OR expires_at > clock_timestamp())
AND CASE WHEN wanted.length > 7 THEN private_length >= wanted.length
         WHEN wanted.length < 7 THEN length(code) <= wanted.length ELSE true END
AND (wanted.status IS NULL OR link.status = wanted.status)
AND (wanted.cdn_ttl IS NULL OR link.cdn_ttl = wanted.cdn_ttl)
AND link.forward_query = wanted.forward_query AND link.replace_query = wanted.replace_query
AND link.rules IS NOT DISTINCT FROM wanted.rules
AND greatest(link.starts_at, statement_timestamp()) = greatest(wanted.starts_at, statement_timestamp()))";

// An alias is found by its key, and any other link by its target's hash: OFFSET 0 leaves the
// planner no other index. Of many matches, 100 are compared.
const std::string kFindReusable = fmt::format(R"(
SELECT found.*, wanted.place FROM {0}, LATERAL (
  SELECT * FROM (
    SELECT {1}
    FROM (SELECT * FROM links
          WHERE wanted.alias <> '' AND domain = wanted.domain AND code = wanted.alias
          UNION ALL
          SELECT * FROM links
          WHERE wanted.alias = '' AND target_hash(owner, url) = target_hash(wanted.owner, wanted.url)
          OFFSET 0) AS link
    WHERE {2} LIMIT 100) AS matches
  ORDER BY expires_at DESC NULLS FIRST, created_at, code LIMIT 1) AS found)",
                                              kLinksToReuse, kLinkColumns, kIsReusable);

// Citus refuses a LIMIT for each wanted link, so there all matches are compared.
const std::string kFindReusableInShards = fmt::format(R"(
SELECT DISTINCT ON (place) {1}, place FROM (
  SELECT link.*, place FROM {0}
  JOIN links AS link ON target_hash(link.owner, link.url) = target_hash(wanted.owner, wanted.url)
  WHERE wanted.alias IN ('', code) AND {2}) AS matches
ORDER BY place, expires_at DESC NULLS FIRST, created_at, code)",
                                                      kLinksToReuse, kLinkColumns, kIsReusable);

Param rules_array(const LinkInserts& links) {
  return array_of(links, [](const LinkInsert* wanted) { return rules_column(wanted->link.rules); });
}

template <typename Field>
Param link_array(const LinkInserts& links, Field Link::* field) {
  return array_of(links,
                  [&](const LinkInsert* wanted) -> const Field& { return wanted->link.*field; });
}

Statement lock_targets(const LinkInserts& links) {
  return {links.size() <= kMaxOptimisticLinks ? kLockFewTargets : kLockTargets,
          {link_array(links, &Link::owner), link_array(links, &Link::url)}};
}

// Also gives the links their time of creation.
Statement insert_statement(const LinkInserts& links) {
  const Time now = current_time();
  for (LinkInsert* wanted : links) {
    wanted->link.created_at = now;
  }
  return {kInsertLinks,
          {link_array(links, &Link::domain), link_array(links, &Link::code),
           link_array(links, &Link::url), link_array(links, &Link::owner),
           link_array(links, &Link::expires_at), link_array(links, &Link::status),
           link_array(links, &Link::cdn_ttl), link_array(links, &Link::forward_query),
           link_array(links, &Link::title), link_array(links, &Link::tags),
           array_of(links, &LinkInsert::code_length), link_array(links, &Link::starts_at),
           rules_array(links), link_array(links, &Link::replace_query),
           link_array(links, &Link::key_id), now},
          /*is_prepared=*/true};
}

}  // namespace

void defer_insert(PipelinedTransaction& transaction, const LinkInserts& links) {
  transaction.defer(insert_statement(links));
}

LinkInserts insert_where_free(PipelinedTransaction& transaction, const LinkInserts& links) {
  std::unordered_map<std::string, LinkInsert*> by_key;
  LinkInserts rows;
  for (LinkInsert* wanted : links) {
    if (by_key.emplace(joined(wanted->link.key()), wanted).second) rows.push_back(wanted);
  }
  Statement insert = insert_statement(rows);
  insert.sql += "ON CONFLICT DO NOTHING RETURNING domain || '/' || code";
  LinkInserts inserted;
  for (const Row& row : transaction.run({std::move(insert)})) {
    inserted.push_back(by_key.at(std::string(row.text(0))));
  }
  return inserted;
}

bool are_new_targets(PipelinedTransaction& transaction, const LinkInserts& links) {
  const Statement lock = lock_targets(links);
  return transaction.run({lock, {kFindAnyTarget, lock.params}}).empty();
}

std::string reuse_signature(const LinkInsert& wanted) {
  const Link& link = wanted.link;
  const Param parts = std::vector<Param>{link.owner,         link.url,
                                         link.domain,        wanted.is_alias ? link.code : "",
                                         wanted.code_length, link.status,
                                         link.cdn_ttl,       link.forward_query,
                                         link.starts_at,     rules_column(link.rules),
                                         link.replace_query};
  return *parts.text();
}

std::vector<std::optional<Link>> find_reusable(PipelinedTransaction& transaction,
                                               const LinkInserts& links) {
  // A target may have many links to look through, so each question is asked only once.
  std::unordered_map<std::string, std::size_t> place_of;
  std::vector<std::size_t> places;
  LinkInserts asked;
  for (LinkInsert* wanted : links) {
    const auto [known, is_new] = place_of.emplace(reuse_signature(*wanted), asked.size());
    if (is_new) asked.push_back(wanted);
    places.push_back(known->second);
  }
  const Param owners = link_array(asked, &Link::owner);
  const Param urls = link_array(asked, &Link::url);
  const Param aliases = array_of(
      asked, [](const LinkInsert* wanted) { return wanted->is_alias ? wanted->link.code : ""; });
  const Statement find{
      is_distributed(transaction.connection()) ? kFindReusableInShards : kFindReusable,
      {owners, urls, link_array(asked, &Link::domain), aliases,
       array_of(asked, &LinkInsert::code_length), link_array(asked, &Link::status),
       link_array(asked, &Link::cdn_ttl), link_array(asked, &Link::forward_query),
       link_array(asked, &Link::starts_at), rules_array(asked),
       link_array(asked, &Link::replace_query)}};
  std::vector<std::optional<Link>> answers(asked.size());
  for (const Row& row : transaction.run({lock_targets(asked), {"SET LOCAL jit = off"}, find})) {
    answers.at(row.integer("place") - 1) = link_from_row(row);
  }
  std::vector<std::optional<Link>> found(links.size());
  std::ranges::transform(places, found.begin(), [&](std::size_t place) { return answers[place]; });
  return found;
}

}  // namespace edgelink
