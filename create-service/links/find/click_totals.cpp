#include "create-service/links/find/click_totals.hpp"

#include <fmt/format.h>

#include <set>
#include <string>
#include <utility>

namespace edgelink {
namespace {

// The links whose domains and codes are in two arrays, each with its position there from 0. {} is
// for further columns.
constexpr const char* kWantedLinks =
    "(SELECT unnest($1::text[]) AS domain, unnest($2::text[]) AS code, "
    "generate_series(0, cardinality($1) - 1) AS position{}) AS wanted";

constexpr std::size_t kChangesOfTagsAtOnce = 10'000;

// A handover may have made the row since the owner was read, and then its owner is the right one.
constexpr const char* kUpsertTotals = R"(
    INSERT INTO click_totals AS total (domain, code, clicks, bots, owner, tags, cdn_clicks)
    SELECT *, clicks * $7::boolean::integer
    FROM unnest($1::text[], $2::text[], $3::bigint[], $4::bigint[], $5::text[], $6::text[])
         AS new (domain, code, clicks, bots, owner, tags)
    ON CONFLICT (domain, code) DO UPDATE
    SET clicks = total.clicks + excluded.clicks, bots = total.bots + excluded.bots,
        cdn_clicks = total.cdn_clicks + excluded.cdn_clicks, tags = excluded.tags)";

}  // namespace

std::vector<ClickCounts> click_totals(Database& database, const std::vector<LinkKey>& keys) {
  std::vector<ClickCounts> totals(keys.size());
  if (keys.empty()) return totals;
  for (const Row row : database.query(
           fmt::format("SELECT position, clicks, bots FROM {} JOIN click_totals AS total "
                       "USING (domain, code)",
                       fmt::format(kWantedLinks, "")),
           {array_of(keys, &LinkKey::domain), array_of(keys, &LinkKey::code)})) {
    totals.at(static_cast<std::size_t>(row.integer(0))) = {row.integer(1), row.integer(2)};
  }
  return totals;
}

// After an upgrade or an import, the statistics say that no total has tags. From `tags IS NOT NULL`
// the planner would then expect one row, and compare each total with every wanted link. It has no
// statistics on a length.
Result add_to_tagged_totals(Connection& connection, const std::vector<NewClicks>& added,
                            bool from_cdn_log) {
  static const std::string kSql = fmt::format(
      R"(
      UPDATE click_totals AS total
      SET clicks = total.clicks + wanted.clicks, bots = total.bots + wanted.bots,
          cdn_clicks = total.cdn_clicks + wanted.clicks * $5::boolean::integer
      FROM {} WHERE (total.domain, total.code) = (wanted.domain, wanted.code)
        AND octet_length(tags) > 0
      RETURNING position, owner, tags)",
      fmt::format(kWantedLinks, ", unnest($3::bigint[]) AS clicks, unnest($4::bigint[]) AS bots"));
  return connection.query(
      kSql, {array_of(added, &NewClicks::domain), array_of(added, &NewClicks::code),
             array_of(added, &NewClicks::clicks), array_of(added, &NewClicks::bots), from_cdn_log});
}

Result add_to_other_totals(Connection& connection, const std::vector<NewClicks>& added,
                           bool from_cdn_log) {
  Result found = connection.query(
      fmt::format("SELECT position, owner, coalesce(tags, '{{}}') FROM {} JOIN links "
                  "USING (domain, code) ORDER BY position",
                  fmt::format(kWantedLinks, "")),
      {array_of(added, &NewClicks::domain), array_of(added, &NewClicks::code)});
  std::vector<NewClicks> known;
  for (const Row link : found) {
    known.push_back(added.at(static_cast<std::size_t>(link.integer(0))));
  }
  if (known.empty()) return found;
  connection.query(kUpsertTotals,
                   {array_of(known, &NewClicks::domain), array_of(known, &NewClicks::code),
                    array_of(known, &NewClicks::clicks), array_of(known, &NewClicks::bots),
                    array_of(found, [](Row link) { return link.text(1); }),
                    array_of(found, [](Row link) { return link.text(2); }), from_cdn_log});
  return found;
}

bool have_tags_changed(Database& database) {
  return !database.query("SELECT code FROM click_changed_tags ORDER BY domain, code LIMIT 1")
              .empty();
}

void drop_changed_tags(Connection& connection) {
  constexpr const char* kTakeChanges = R"(
      DELETE FROM click_changed_tags WHERE (domain, code, id) IN (
          SELECT domain, code, id FROM click_changed_tags ORDER BY domain, code LIMIT $1)
      RETURNING domain, code)";
  const std::string drop = fmt::format(
      "UPDATE click_totals AS total SET tags = NULL FROM {} "
      "WHERE (total.domain, total.code) = (wanted.domain, wanted.code)",
      fmt::format(kWantedLinks, ""));
  using Key = std::pair<std::string_view, std::string_view>;
  for (bool more = true; more;) {
    const Result seen = connection.query(kTakeChanges, {kChangesOfTagsAtOnce});
    if (seen.empty()) return;
    std::set<Key> in_key_order;
    for (const Row change : seen) {
      in_key_order.emplace(change.text(0), change.text(1));
    }
    connection.query(drop,
                     {array_of(in_key_order, &Key::first), array_of(in_key_order, &Key::second)});
    more = seen.size() == kChangesOfTagsAtOnce;
  }
}

}  // namespace edgelink
