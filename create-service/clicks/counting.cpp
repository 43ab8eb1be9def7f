#include "create-service/clicks/counting.hpp"

#include <array>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/clicks/click_journal.hpp"
#include "create-service/clicks/click_outbox.hpp"
#include "create-service/clicks/period_sums.hpp"

namespace edgelink {
namespace {

// unnest() in the select list streams its rows, where in FROM it would store them all first.
constexpr const char* kFindClickedLinks = R"(
    SELECT position, owner, coalesce(tags, '{}')
    FROM (SELECT unnest($1::text[]) AS domain, unnest($2::text[]) AS code,
                 generate_series(0, cardinality($1) - 1) AS position) AS clicked
    JOIN links USING (domain, code))";

// Links that are in the same groups, because they have the same domain, owner and tags.
struct AlikeLinks {
  std::set<std::string> tags;  // with the empty one, whose group has all links
  std::vector<ClickRow> rows;
};
// By the text of the tags' array, the owner and the domain.
using LinksByGroups = std::map<std::array<std::string_view, 3>, AlikeLinks>;

void add_to_groups(Connection& connection, const LinksByGroups& links) {
  for (const Period period : {Period::kDay, Period::kHour}) {
    PeriodSums sums({Subject::kGroup, period});
    for (const auto& [labels, alike] : links) {
      for (const std::string& tag : alike.tags) {
        sums.add({tag, labels[1], labels[2]}, alike.rows);
      }
    }
    sums.write(connection);
  }
}

}  // namespace

AddedClicks count_clicks(Connection& connection, std::span<ClickRow> rows,
                         const CountingOptions& options) {
  if (rows.empty()) return {};
  const std::vector<LinkRows> clicked = group_by_link(rows);
  const Result found = connection.query(
      kFindClickedLinks, {array_of(clicked, [](LinkRows link) { return link[0].key.domain; }),
                          array_of(clicked, [](LinkRows link) { return link[0].key.code; })});
  AddedClicks added;
  std::vector<LinkRows> counted;
  std::vector<LinkTotal> totals;
  LinksByGroups by_groups;
  for (const Row link : found) {
    const LinkRows its_rows = clicked.at(static_cast<std::size_t>(link.integer(0)));
    const auto [domain, code] = its_rows[0].key;
    const auto [clicks, bots] = counts_of(its_rows);
    added += {clicks, bots};
    counted.push_back(its_rows);
    totals.push_back({domain, code, link.text(1), clicks, bots});
    AlikeLinks& alike = by_groups[{link.text(2), link.text(1), domain}];
    if (alike.tags.empty()) {
      const std::vector<std::string> tags = link.text_list(2);
      alike.tags = {tags.begin(), tags.end()};
      alike.tags.emplace();
    }
    alike.rows.insert(alike.rows.end(), its_rows.begin(), its_rows.end());
  }
  const ClickCounts all = counts_of(rows);
  added.for_unknown_links = all.clicks + all.bots - added.clicks - added.bots;
  if (counted.empty()) return added;

  add_to_totals(connection, totals, options.from_cdn_log);
  add_to_groups(connection, by_groups);
  append_to_journal(connection, counted, options.after_ms);
  if (options.publishes || an_instance_publishes(connection)) append_to_outbox(connection, counted);
  return added;
}

}  // namespace edgelink
