#include "create-service/links/create/link_inserts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "create-service/links/link_metrics.hpp"
#include "create-service/postgres/distribution.hpp"
#include "create-service/postgres/sql_builder.hpp"

namespace edgelink {
namespace {

using NewLinks = std::vector<NewLink*>;

// After this many rounds with a collision, the counter is in a run of codes that an import brought
// from another database. It then jumps twice as far each round.
constexpr int kRoundsBeforeSkipping = 32;
constexpr int kMaxCollisionRounds = 56;

// Half full, a space of short codes refuses one create in 65,000; nine-tenths full, one in five.
constexpr int kMaxShortCodeCollisions = 16;

// The rows that wanted_arrays() makes.
constexpr const char* kWantedLinks = R"(
unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::timestamptz[], $6::smallint[],
       $7::integer[], $8::boolean[], $9::text[], $10::text[], $11::smallint[], $12::timestamptz[],
       $13::jsonb[], $14::boolean[], $15::text[], $16::text[], $17::boolean[]) WITH ORDINALITY
  AS wanted (domain, code, url, owner, expires_at, status, cdn_ttl, forward_query, title, tags,
             length, starts_at, rules, replace_query, key_id, expired_url, forward_path, place))";

// Sorted, so that instances cannot deadlock.
const std::string kInsertLinks = fmt::format(R"(
INSERT INTO links (domain, code, url, owner, expires_at, status, cdn_ttl, forward_query, title, tags,
                   private_length, starts_at, rules, replace_query, key_id, expired_url,
                   forward_path, created_at)
SELECT domain, code, url, owner, expires_at, status, cdn_ttl, forward_query, title,
       nullif(tags, '{{}}')::text[], CASE WHEN length > 7 THEN length END, starts_at, rules,
       replace_query, key_id, expired_url, forward_path, $18
FROM {} ORDER BY domain COLLATE "C", code COLLATE "C"
ON CONFLICT DO NOTHING RETURNING domain || '/' || code)",
                                             kWantedLinks);

// Creates that would reuse one target take turns. Targets share 1,024 locks, which keeps large
// batches within PostgreSQL's lock table.
constexpr const char* kLockTargets = R"(
SELECT pg_advisory_xact_lock(hashtext('edgelink reuse'), id)
FROM (SELECT DISTINCT (target_hash(owner, url) & 1023)::integer AS id
      FROM unnest($1::text[], $2::text[]) AS wanted (owner, url) ORDER BY 1) AS locks)";

// A length over 7 asks for a code that is hard to guess, which a chosen one is not, however long.
// A length under 7 asks for a short one.
constexpr const char* kIsReusable = R"(
link.owner = wanted.owner AND link.url = wanted.url AND link.domain = wanted.domain
AND disabled_at IS NULL AND link.expires_at IS NOT DISTINCT FROM wanted.expires_at
AND CASE WHEN wanted.length > 7 THEN private_length >= wanted.length
         WHEN wanted.length < 7 THEN length(link.code) <= wanted.length ELSE true END
AND (wanted.status IS NULL OR link.status = wanted.status)
AND (wanted.cdn_ttl IS NULL OR link.cdn_ttl = wanted.cdn_ttl)
AND link.forward_query = wanted.forward_query AND link.replace_query = wanted.replace_query
AND link.forward_path = wanted.forward_path AND link.rules IS NOT DISTINCT FROM wanted.rules
AND link.expired_url IS NOT DISTINCT FROM wanted.expired_url
AND greatest(link.starts_at, statement_timestamp()) = greatest(wanted.starts_at, statement_timestamp()))";

// An alias is found by its code, and any other link by its target's hash: OFFSET 0 leaves the
// planner no other index. Of many matches, 100 are compared.
const std::string kFindReusable = fmt::format(R"(
SELECT found.*, wanted.place FROM {0}, LATERAL (
  SELECT * FROM (
    SELECT {1}
    FROM (SELECT * FROM links WHERE wanted.code <> '' AND domain = wanted.domain AND code = wanted.code
          UNION ALL
          SELECT * FROM links
          WHERE wanted.code = '' AND target_hash(owner, url) = target_hash(wanted.owner, wanted.url)
          OFFSET 0) AS link
    WHERE {2} LIMIT 100) AS matches
  ORDER BY created_at, code LIMIT 1) AS found)",
                                              kWantedLinks, kLinkColumns, kIsReusable);

// Citus refuses a LIMIT for each wanted link, so there all matches are compared.
const std::string kFindReusableInShards = fmt::format(R"(
SELECT DISTINCT ON (place) {1}, place FROM (
  SELECT link.*, place FROM {0}
  JOIN links AS link ON target_hash(link.owner, link.url) = target_hash(wanted.owner, wanted.url)
  WHERE wanted.code IN ('', link.code) AND {2}) AS matches
ORDER BY place, created_at, code)",
                                                      kWantedLinks, kLinkColumns, kIsReusable);

template <typename Field>
Param link_array(const NewLinks& links, Field Link::* field) {
  return array_of(links, [&](const NewLink* each) -> const Field& { return each->link.*field; });
}

Params wanted_arrays(const NewLinks& links) {
  return {link_array(links, &Link::domain),
          link_array(links, &Link::code),
          link_array(links, &Link::url),
          link_array(links, &Link::owner),
          link_array(links, &Link::expires_at),
          link_array(links, &Link::status),
          link_array(links, &Link::cdn_ttl),
          link_array(links, &Link::forward_query),
          link_array(links, &Link::title),
          link_array(links, &Link::tags),
          array_of(links, &NewLink::code_length),
          link_array(links, &Link::starts_at),
          array_of(links, [](const NewLink* each) { return rules_column(each->link.rules); }),
          link_array(links, &Link::replace_query),
          link_array(links, &Link::key_id),
          link_array(links, &Link::expired_url),
          link_array(links, &Link::forward_path)};
}

// Equal for two links if kIsReusable finds the same for both.
std::string reuse_signature(const NewLink& wanted) {
  const Link& link = wanted.link;
  const Param parts = std::vector<Param>{
      link.owner,         link.url,         link.domain,      link.code,
      wanted.code_length, link.status,      link.cdn_ttl,     link.forward_query,
      link.starts_at,     link.expires_at,  link.expired_url, rules_column(link.rules),
      link.replace_query, link.forward_path};
  return *parts.text();
}

void reuse_existing(PipelinedTransaction& transaction, const NewLinks& links) {
  // A target may have many links to look through, so each question is asked only once.
  std::unordered_map<std::string, NewLinks> alike;
  NewLinks asked;
  std::vector<const NewLinks*> askers;
  for (NewLink* wanted : links) {
    if (!wanted->reuse) continue;
    NewLinks& same = alike[reuse_signature(*wanted)];
    same.push_back(wanted);
    if (same.size() > 1) continue;
    asked.push_back(wanted);
    askers.push_back(&same);
  }
  if (asked.empty()) return;
  const Result found = transaction.run(
      {{kLockTargets, {link_array(asked, &Link::owner), link_array(asked, &Link::url)}},
       steer_planner(Plan::kAny),
       {is_distributed(transaction.connection()) ? kFindReusableInShards : kFindReusable,
        wanted_arrays(asked)}});
  for (const Row row : found) {
    for (NewLink* wanted : *askers.at(row.integer("place") - 1)) {
      wanted->link = link_from_row(row);
      wanted->outcome = NewLink::Outcome::kReused;
      if (!wanted->may_read) hide_notes(wanted->link);
    }
  }
}

// A link may reuse one ahead of it in its batch, so it waits until that is in. A round for each
// would take quadratic time. So the first round takes one link for each target, the second one for
// each way of asking for it, and the third all that are left.
NewLinks next_to_insert(const NewLinks& links, int round) {
  if (std::ranges::none_of(links, &NewLink::reuse)) return links;
  std::set<std::string> seen;
  NewLinks chosen;
  for (NewLink* wanted : links) {
    if (!wanted->is_pending()) continue;
    const Link& link = wanted->link;
    const std::string likeness =
        round == 0 ? joined({link.domain, link.url}) + ' ' + link.owner : reuse_signature(*wanted);
    if (seen.insert(likeness).second || round > 1 || !wanted->reuse) chosen.push_back(wanted);
  }
  return chosen;
}

// Inserts those whose codes are free. Of two with one code, the first wins.
void insert_where_free(PipelinedTransaction& transaction, const NewLinks& links) {
  std::unordered_map<std::string, NewLink*> by_key;
  NewLinks rows;
  for (NewLink* wanted : links) {
    if (by_key.emplace(joined(wanted->link.key()), wanted).second) rows.push_back(wanted);
  }
  const Time now = current_time();
  Statement insert{kInsertLinks, wanted_arrays(rows), /*is_prepared=*/true};
  insert.params.emplace_back(now);
  for (const Row row : transaction.run({std::move(insert)})) {
    NewLink& made = *by_key.at(std::string(row.text(0)));
    made.link.created_at = now;
    made.outcome = NewLink::Outcome::kCreated;
  }
}

// For a link whose code was taken: refuses it, or leaves it pending without a code.
void give_up_code(NewLink& wanted) {
  if (wanted.is_alias) {
    wanted.refuse(conflict("alias is already taken", "alias").coded("alias_taken"));
  } else if (has_short_code(wanted) && ++wanted.collisions == kMaxShortCodeCollisions) {
    wanted.refuse(conflict(
        fmt::format("length is too short: most codes of {} characters are taken on this domain",
                    *wanted.code_length),
        "length"));
  } else {
    wanted.link.code.clear();
    code_collisions.add();
  }
}

}  // namespace

void LinkInserts::choose_code(NewLink& wanted) const {
  if (wanted.is_alias) return;
  do {
    wanted.link.code = generator.draw(transaction.connection(), wanted.code_length,
                                      domains.ignores_case(wanted.link.domain));
  } while (policy.is_reserved(wanted.link.code));
}

void LinkInserts::insert_or_reuse(NewLinks links) const {
  for (int round = 0, collision_rounds = 0; !links.empty();) {
    reuse_existing(transaction, links);
    const NewLinks chosen = next_to_insert(links, round);
    if (chosen.empty()) return;
    for (NewLink* wanted : chosen) {
      choose_code(*wanted);
    }
    insert_where_free(transaction, chosen);
    for (NewLink* wanted : chosen) {
      if (wanted->is_pending()) give_up_code(*wanted);
    }
    if (std::ranges::none_of(chosen, &NewLink::is_pending)) {
      ++round;
    } else if (++collision_rounds == kMaxCollisionRounds) {
      throw Unavailable("found no free code");
    } else if (collision_rounds >= kRoundsBeforeSkipping) {
      generator.skip(transaction.connection(),
                     std::int64_t{1000} << (collision_rounds - kRoundsBeforeSkipping));
    }
    std::erase_if(links, [](const NewLink* wanted) { return !wanted->is_pending(); });
  }
}

}  // namespace edgelink
