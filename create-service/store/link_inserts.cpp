#include "create-service/store/link_inserts.hpp"

#include <unordered_map>

namespace edgelink {
namespace {

// Sorted, so that instances cannot deadlock.
constexpr const char* kInsertLinks = R"(
INSERT INTO links (domain, code, url, owner, expires_at, status, cdn_ttl, forward_query, title, tags,
                   private_length, created_at)
SELECT domain, code, url, owner, expires_at, status, cdn_ttl, forward_query, title,
       nullif(tags, '{}')::text[], private_length, $12
FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::timestamptz[], $6::smallint[],
            $7::integer[], $8::boolean[], $9::text[], $10::text[], $11::smallint[])
     AS wanted (domain, code, url, owner, expires_at, status, cdn_ttl, forward_query, title, tags,
                private_length)
ORDER BY domain COLLATE "C", code COLLATE "C"
)";

// Creates that would reuse one target take turns. Targets share 64 locks, which keeps a large batch
// within PostgreSQL's lock table.
constexpr const char* kLockTargets = R"(
SELECT pg_advisory_xact_lock(hashtext('edgelink reuse'), bucket)
FROM (SELECT DISTINCT (target_hash(owner, url) & 63)::integer AS bucket
      FROM unnest($1::text[], $2::text[]) AS wanted (owner, url) ORDER BY 1) AS buckets)";

// OFFSET 0 leaves the planner no index but the hash's. Of many matches, 100 are compared.
// A length asks for a code that is hard to guess, which a chosen one is not, however long.
const std::string kFindReusable = std::string("SELECT found.*, wanted.place FROM ") + R"(
unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::integer[], $6::smallint[], $7::integer[],
       $8::boolean[]) WITH ORDINALITY
  AS wanted (owner, url, domain, alias, min_length, status, cdn_ttl, forward_query, place),
LATERAL (
  SELECT * FROM (
    SELECT )" + kLinkColumns + R"(
    FROM (SELECT * FROM links
          WHERE target_hash(owner, url) = target_hash(wanted.owner, wanted.url) OFFSET 0) AS link
    WHERE owner = wanted.owner AND url = wanted.url AND domain = wanted.domain
      AND disabled_at IS NULL AND (expires_at IS NULL OR expires_at > clock_timestamp())
      AND (wanted.alias = '' OR code = wanted.alias)
      AND (wanted.min_length IS NULL OR private_length >= wanted.min_length)
      AND (wanted.status IS NULL OR status = wanted.status)
      AND (wanted.cdn_ttl IS NULL OR cdn_ttl = wanted.cdn_ttl)
      AND forward_query = wanted.forward_query
    LIMIT 100) AS matches
  ORDER BY expires_at DESC NULLS FIRST, created_at, code LIMIT 1) AS found)";

template <typename Field>
Param link_array(const LinkInserts& links, Field Link::* field) {
  return array_of(links,
                  [&](const LinkInsert* wanted) -> const Field& { return wanted->link.*field; });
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
           array_of(links, &LinkInsert::private_length), now}};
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

std::vector<std::optional<Link>> find_reusable(PipelinedTransaction& transaction,
                                               const LinkInserts& links) {
  const Param owners = link_array(links, &Link::owner);
  const Param urls = link_array(links, &Link::url);
  const Param aliases = array_of(
      links, [](const LinkInsert* wanted) { return wanted->is_alias ? wanted->link.code : ""; });
  std::vector<std::optional<Link>> found(links.size());
  for (const Row& row : transaction.run(
           {{kLockTargets, {owners, urls}},
            {kFindReusable,
             {owners, urls, link_array(links, &Link::domain), aliases,
              array_of(links, &LinkInsert::private_length), link_array(links, &Link::status),
              link_array(links, &Link::cdn_ttl), link_array(links, &Link::forward_query)}}})) {
    found.at(row.integer("place") - 1) = link_from_row(row);
  }
  return found;
}

}  // namespace edgelink
