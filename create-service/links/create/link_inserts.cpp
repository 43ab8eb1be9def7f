#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "create-service/links/create/link_creator.hpp"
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

// The rows that wanted_arrays() makes. Each link's tags are the text of an array.
const std::string kWantedLinks = fmt::format(R"(
unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::timestamptz[], $6::smallint[],
       $7::integer[], $8::boolean[], $9::text[], $10::text[], $11::timestamptz[], $12::jsonb[],
       $13::boolean[], $14::text[], $15::boolean[], $16::text[], $17::smallint[]) WITH ORDINALITY
  AS wanted ({}, key_id, length, place))",
                                             kGivenColumns);

const std::string kIntoLinks =
    fmt::format("INSERT INTO links ({}, key_id, private_length, created_at)", kGivenColumns);
constexpr const char* kUnlessTaken = "ON CONFLICT DO NOTHING RETURNING domain || '/' || code";

// Sorted, so that instances cannot deadlock.
const std::string kInsertLinks = fmt::format(R"(
{}
SELECT domain, code, url, owner, expires_at, status, cdn_ttl, forward_query, title, tags::text[],
       starts_at, rules, replace_query, expired_url, forward_path, key_id,
       CASE WHEN length > 7 THEN length END, $18
FROM {} ORDER BY domain COLLATE "C", code COLLATE "C" {})",
                                             kIntoLinks, kWantedLinks, kUnlessTaken);

// Creates that would reuse one target take turns. Targets share 1,024 locks, which keeps large
// batches within PostgreSQL's lock table.
constexpr const char* kLockTargets = R"(
SELECT pg_advisory_xact_lock(hashtext('edgelink reuse'), id)
FROM (SELECT DISTINCT (target_hash(owner, url) & 1023)::integer AS id
      FROM unnest($1::text[], $2::text[]) AS wanted (url, owner) ORDER BY 1) AS locks)";

// What an existing link must share with a wanted one to be given in its place, by any API.
constexpr const char* kHasSameTarget = R"(
link.owner = wanted.owner AND link.url = wanted.url AND link.domain = wanted.domain
AND disabled_at IS NULL AND link.expires_at IS NOT DISTINCT FROM wanted.expires_at
AND link.rules IS NOT DISTINCT FROM wanted.rules
AND greatest(link.starts_at, statement_timestamp()) = greatest(wanted.starts_at, statement_timestamp()))";

// The further conditions of `reuse`. A length over 7 asks for a code that is hard to guess, which
// an alias is not, however long. A length under 7 asks for a short one.
constexpr const char* kIsReusable = R"(
CASE WHEN wanted.length > 7 THEN private_length >= wanted.length
     WHEN wanted.length < 7 THEN length(link.code) <= wanted.length ELSE true END
AND (wanted.status IS NULL OR link.status = wanted.status)
AND (wanted.cdn_ttl IS NULL OR link.cdn_ttl = wanted.cdn_ttl)
AND link.forward_query = wanted.forward_query AND link.replace_query = wanted.replace_query
AND link.forward_path = wanted.forward_path AND link.expired_url IS NOT DISTINCT FROM wanted.expired_url)";

// The further conditions of find_like(). $18 is the code's prefix.
constexpr const char* kIsAlike = R"(
starts_with(link.code, $18::text) AND (wanted.starts_at IS NULL OR link.starts_at = wanted.starts_at)
AND (wanted.tags IS NULL OR link.tags @> wanted.tags::text[] AND link.tags <@ wanted.tags::text[]))";

// An alias is found by its code, and any other link by its target's hash: OFFSET 0 leaves the
// planner no other index. Of many matches, 100 are compared.
constexpr const char* kFindMatches = R"(
SELECT found.*, wanted.place FROM {0}, LATERAL (
  SELECT * FROM (
    SELECT {1}
    FROM (SELECT * FROM links WHERE wanted.code <> '' AND domain = wanted.domain AND code = wanted.code
          UNION ALL
          SELECT * FROM links
          WHERE wanted.code = '' AND target_hash(owner, url) = target_hash(wanted.owner, wanted.url)
          OFFSET 0) AS link
    WHERE {2} AND {3} LIMIT 100) AS matches
  ORDER BY created_at, code LIMIT 1) AS found)";

// Citus refuses a LIMIT for each wanted link, so there all matches are compared.
constexpr const char* kFindMatchesInShards = R"(
SELECT DISTINCT ON (place) {1}, place FROM (
  SELECT link.*, place FROM {0}
  JOIN links AS link ON target_hash(link.owner, link.url) = target_hash(wanted.owner, wanted.url)
  WHERE wanted.code IN ('', link.code) AND {2} AND {3}) AS matches
ORDER BY place, created_at, code)";

// An array for each column of kWantedLinks, and then `more`.
Params wanted_arrays(const NewLinks& links, std::initializer_list<Param> more = {}) {
  std::vector<Params> rows;
  for (const NewLink* each : links) {
    rows.push_back(given_values(each->link, {each->link.key_id, each->code_length}));
  }
  Params arrays;
  for (std::size_t i = 0; i < rows.front().size(); ++i) {
    arrays.push_back(array_of(rows, [i](const Params& row) -> const Param& { return row[i]; }));
  }
  arrays.insert(arrays.end(), more);
  return arrays;
}

// Selects the oldest match of each wanted link that has one, and its `place` among them, from 1.
std::string find_same_target(Connection& connection, std::string_view condition) {
  return fmt::format(fmt::runtime(is_distributed(connection) ? kFindMatchesInShards : kFindMatches),
                     kWantedLinks, kLinkColumns, kHasSameTarget, condition);
}

// Equal for two links if `reuse` finds the same for both.
std::string reuse_signature(const NewLink& wanted) {
  const Link& link = wanted.link;
  const Param parts = std::vector<Param>{
      link.owner,         link.url,         link.domain,      link.code,
      wanted.code_length, link.status,      link.cdn_ttl,     link.forward_query,
      link.starts_at,     link.expires_at,  link.expired_url, rules_column(link.rules),
      link.replace_query, link.forward_path};
  return *parts.text();
}

void reuse_existing(Transaction& transaction, const NewLinks& links) {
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
  const Params arrays = wanted_arrays(asked);
  const std::string find = find_same_target(transaction.connection(), kIsReusable);
  transaction.defer({kLockTargets, {/*url*/ arrays[2], /*owner*/ arrays[3]}});
  const Result found = transaction.run({steer_planner(Plan::kAny), {find, arrays}}).back();
  for (const Row row : found) {
    for (NewLink* wanted : *askers.at(row.integer("place") - 1)) {
      Link& link = wanted->link = link_from_row(row);
      wanted->outcome = NewLink::Outcome::kReused;
      if (wanted->may_read) continue;
      // This caller learns only what a visitor could.
      link.title = link.key_id = std::nullopt;
      link.tags.clear();
    }
  }
}

// A link may reuse an earlier one of its batch, which must be inserted first. A round of inserts
// for each link would take quadratic time. So the first round inserts one link for each target, the
// second one for each reuse_signature(), and the third all that are left.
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

// Both forms of the insert are right on any database, so a late answer costs only time.
bool was_lately_distributed(Connection& connection) {
  thread_local bool answer = false;
  thread_local std::chrono::steady_clock::time_point ask_at;
  if (const auto now = std::chrono::steady_clock::now(); now >= ask_at) {
    answer = is_distributed(connection);
    ask_at = now + std::chrono::seconds(10);
  }
  return answer;
}

// As kInsertLinks, which Citus would pass through a file for each shard, at ten times the cost.
Statement insert_values(NewLinks links, Time now) {
  std::ranges::sort(
      links, {}, [](const NewLink* each) { return std::tie(each->link.domain, each->link.code); });
  static_assert(kMaxBatchLinks * 18 <= 65'535, "the most parameters of a statement");
  Binder bind;
  std::vector<std::string> rows;
  for (const NewLink* each : links) {
    const std::size_t length = each->code_length.value_or(0);
    const Param private_length = length > 7 ? Param(length) : Param(std::nullopt);
    std::vector<std::string> places;
    std::ranges::transform(given_values(each->link, {each->link.key_id, private_length, now}),
                           std::back_inserter(places), std::ref(bind));
    rows.push_back(fmt::format("({})", fmt::join(places, ", ")));
  }
  return {fmt::format("{} VALUES {} {}", kIntoLinks, fmt::join(rows, ", "), kUnlessTaken),
          bind.params};
}

// Inserts those whose codes are free. Of two with one code, the first wins.
void insert_where_free(Transaction& transaction, const NewLinks& links) {
  std::unordered_map<std::string, NewLink*> by_key;
  NewLinks rows;
  for (NewLink* wanted : links) {
    if (by_key.emplace(joined(wanted->link.key()), wanted).second) rows.push_back(wanted);
  }
  const Time now = current_time();
  if (was_lately_distributed(transaction.connection())) {
    transaction.defer(insert_values(rows, now));
  } else {
    transaction.defer({kInsertLinks, wanted_arrays(rows, {now}), /*is_prepared=*/true});
  }
  const Result inserted = transaction.run({}).back();
  for (const Row row : inserted) {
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

std::optional<Link> LinkCreator::find_like(Link wanted, std::string_view code_prefix) const {
  NewLink asked{std::move(wanted)};
  Connection connection = database_.connection();
  const Statement find{find_same_target(connection, kIsAlike),
                       wanted_arrays({&asked}, {code_prefix})};
  const Result found = connection.batch({steer_planner(Plan::kAny), find}).back();
  return found.empty() ? std::nullopt : std::optional(link_from_row(found[0]));
}

// Settles every link: it is inserted, an existing one is reused, or its alias is taken. A generated
// code that is taken is drawn again.
void LinkCreator::insert_or_reuse(Transaction& transaction, NewLinks links) {
  for (int round = 0, collision_rounds = 0; !links.empty();) {
    reuse_existing(transaction, links);
    const NewLinks chosen = next_to_insert(links, round);
    if (chosen.empty()) return;
    for (NewLink* wanted : chosen) {
      if (wanted->is_alias) continue;
      Link& link = wanted->link;
      do {
        link.code = generator_.draw(transaction.connection(), wanted->code_length,
                                    domains_.ignores_case(link.domain));
      } while (policy_.is_reserved(link.code));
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
      generator_.skip(transaction.connection(),
                      std::int64_t{1000} << (collision_rounds - kRoundsBeforeSkipping));
    }
    std::erase_if(links, [](const NewLink* wanted) { return !wanted->is_pending(); });
  }
}

}  // namespace edgelink
