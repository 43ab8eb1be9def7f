#include "create-service/links/link_placement.hpp"

#include <algorithm>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "create-service/abuse/link_policy.hpp"
#include "create-service/base/service.hpp"
#include "create-service/links/array_of.hpp"
#include "create-service/links/code_generator.hpp"
#include "create-service/links/link_metrics.hpp"

namespace edgelink {
namespace {

using NewLinks = std::vector<NewLink*>;

// After this many rounds with a collision, the counter is in a run of codes that an import brought
// from another database. It then jumps twice as far each round.
constexpr int kPatientRounds = 32;
constexpr int kMaxCollisionRounds = 56;
// At 6 billion links, one in ten groups of this size has a collision.
constexpr std::size_t kMaxHopefulLinks = 64;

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
Param link_array(const NewLinks& links, Field Link::* field) {
  return array_of(links,
                  [&](const NewLink* wanted) -> const Field& { return wanted->link.*field; });
}

void reuse_existing(PipelinedTransaction& transaction, NewLinks links) {
  std::erase_if(links, [](const NewLink* wanted) { return !wanted->reuse; });
  if (links.empty()) return;
  const Param owners = link_array(links, &Link::owner);
  const Param urls = link_array(links, &Link::url);
  const Param aliases = array_of(
      links, [](const NewLink* wanted) { return wanted->is_alias ? wanted->link.code : ""; });
  const Param min_lengths = array_of(links, &NewLink::private_length);
  const Result found =
      transaction.run({{kLockTargets, {owners, urls}},
                       {kFindReusable,
                        {owners, urls, link_array(links, &Link::domain), aliases, min_lengths,
                         link_array(links, &Link::status), link_array(links, &Link::cdn_ttl),
                         link_array(links, &Link::forward_query)}}});
  for (const Row& row : found) {
    NewLink& wanted = *links.at(row.integer("place") - 1);
    wanted.link = link_from_row(row);
    wanted.outcome = NewLink::Outcome::kReused;
  }
}

// Leaves out, until the next round, a link that might reuse one ahead of it.
NewLinks next_to_insert(const NewLinks& links) {
  if (std::none_of(links.begin(), links.end(), [](NewLink* wanted) { return wanted->reuse; }))
    return links;
  std::set<std::tuple<std::string_view, std::string_view, std::string_view>> targets;
  NewLinks chosen;
  for (NewLink* wanted : links) {
    if (!wanted->is_pending()) continue;
    const Link& link = wanted->link;
    const bool is_first = targets.emplace(link.url, link.owner, link.domain).second;
    if (is_first || !wanted->reuse) chosen.push_back(wanted);
  }
  return chosen;
}

void draw_codes(Service& service, Connection& connection, const NewLinks& links) {
  auto& generator = service.get<CodeGenerator>();
  const auto& policy = service.get<LinkPolicy>();
  for (NewLink* wanted : links) {
    if (!wanted->link.code.empty()) continue;
    do {
      wanted->link.code =
          generator.draw(connection, wanted->private_length.value_or(kGeneratedCodeLength));
    } while (policy.is_reserved(wanted->link.code));
  }
}

// Also gives the links their time of creation.
Statement insert_statement(const NewLinks& links) {
  const Time now = current_time();
  for (NewLink* wanted : links) {
    wanted->link.created_at = now;
  }
  return {kInsertLinks,
          {link_array(links, &Link::domain), link_array(links, &Link::code),
           link_array(links, &Link::url), link_array(links, &Link::owner),
           link_array(links, &Link::expires_at), link_array(links, &Link::status),
           link_array(links, &Link::cdn_ttl), link_array(links, &Link::forward_query),
           link_array(links, &Link::title), link_array(links, &Link::tags),
           array_of(links, &NewLink::private_length), now}};
}

// Returns how many generated codes were taken. Those links stay pending.
std::size_t insert_links(PipelinedTransaction& transaction, const NewLinks& links) {
  std::unordered_map<std::string, NewLink*> by_key;
  NewLinks rows;
  for (NewLink* wanted : links) {
    if (by_key.emplace(joined(wanted->link.key()), wanted).second) rows.push_back(wanted);
  }
  Statement insert = insert_statement(rows);
  insert.sql += "ON CONFLICT DO NOTHING RETURNING domain || '/' || code";
  for (const Row& row : transaction.run({std::move(insert)})) {
    by_key.at(std::string(row.text(0)))->outcome = NewLink::Outcome::kCreated;
  }
  std::size_t collisions = 0;
  for (NewLink* wanted : links) {
    if (!wanted->is_pending()) continue;
    if (wanted->is_alias) {
      wanted->refuse({409, "alias is already taken", "alias"});
    } else {
      wanted->link.code.clear();
      ++collisions;
    }
  }
  return collisions;
}

}  // namespace

bool place_links_hopefully(Service& service, PipelinedTransaction& transaction,
                           const NewLinks& links) {
  const auto is_plain = [](NewLink* wanted) { return !wanted->is_alias && !wanted->reuse; };
  if (links.empty() || links.size() > kMaxHopefulLinks ||
      !std::all_of(links.begin(), links.end(), is_plain)) {
    return false;
  }
  draw_codes(service, transaction.connection(), links);
  transaction.defer(insert_statement(links));
  for (NewLink* wanted : links) {
    wanted->outcome = NewLink::Outcome::kCreated;
  }
  return true;
}

void place_links(Service& service, PipelinedTransaction& transaction, NewLinks links) {
  for (int collision_rounds = 0; !links.empty();) {
    reuse_existing(transaction, links);
    const NewLinks chosen = next_to_insert(links);
    if (chosen.empty()) return;
    draw_codes(service, transaction.connection(), chosen);
    if (const std::size_t collisions = insert_links(transaction, chosen)) {
      code_collisions.add(collisions);
      if (++collision_rounds == kMaxCollisionRounds) throw Unavailable("found no free code");
      if (collision_rounds >= kPatientRounds) {
        service.get<CodeGenerator>().skip(
            transaction.connection(), std::int64_t{1000} << (collision_rounds - kPatientRounds));
      }
    }
    std::erase_if(links, [](const NewLink* wanted) { return !wanted->is_pending(); });
  }
}

}  // namespace edgelink
