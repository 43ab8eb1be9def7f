#include "create-service/clicks/stats.hpp"

#include <fmt/format.h>

#include <chrono>

#include "common/text.hpp"
#include "create-service/base/files/csv_writer.hpp"
#include "create-service/base/json.hpp"
#include "create-service/clicks/click_journal.hpp"
#include "create-service/clicks/click_report.hpp"
#include "create-service/clicks/link_search.hpp"
#include "create-service/links/find/link_list.hpp"
#include "create-service/postgres/distribution.hpp"

namespace edgelink {
namespace {

constexpr int kLinkStatsAttempts = 5;

// One snapshot, so that totals, series and as_of agree. Each statement in it has 10 seconds.
struct StatsSnapshot {
  explicit StatsSnapshot(Database& database) : connection(database.connection()) {
    connection.batch(
        {{"SELECT set_config('statement_timeout', '10s', true)"}, steer_planner(Plan::kAny)});
    // A connection that times out is taken for a dead server, which empties the pool.
    connection.set_timeout(std::chrono::seconds(12));
  }

  // What a reader must know in order to trust the counts. Those that leave out the journal have an
  // earlier as_of.
  Json coverage(bool with_journal = true, bool cdn_may_cache = true) {
    const Result stored = connection.query(
        "SELECT counted_through_ms, merged_through_ms, logs_through FROM click_coverage");
    const std::int64_t as_of_ms = stored[0].integer(with_journal ? 0 : 1);
    const std::optional<Time> logs_through = stored[0].optional_time(2);
    std::string note;
    if (as_of_ms <= 0) note = "No clicks have been read from the edges yet, which takes Redis. ";
    if (!cdn_may_cache) {
      note += "CDNs are told not to cache this link, so every click reaches an edge.";
    } else if (logs_through) {
      note += fmt::format(
          "Redirects served from a CDN's cache are left out, except those in imported logs, the "
          "latest of which was at {}.",
          format_rfc3339(*logs_through));
    } else {
      note += "Redirects served from a CDN's cache are left out: no CDN log is imported.";
    }
    return {{"as_of", as_of_ms > 0 ? Json(format_rfc3339(from_unix_ms(as_of_ms))) : Json()},
            {"omits_cdn_hits", cdn_may_cache},
            {"cdn_logs_through", json_or_null(logs_through)},
            {"note", note}};
  }

  Connection connection;
  Transaction transaction{connection, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"};
};

// A line for each item, with these of its members.
std::string list_csv(const Json& items, std::initializer_list<std::string_view> columns) {
  std::string text;
  CsvWriter csv(text);
  csv.row(columns);
  for (const Json& item : items) {
    for (const std::string_view column : columns) {
      const Json& value = item.at(column);
      const std::string cell = value.is_string() ? value.get<std::string>()
                               : value.is_null() ? ""
                                                 : value.dump();
      const bool is_users_text = column == "code" || column == "title" || column == "tag";
      is_users_text ? csv.text_cell(cell) : csv.cell(cell);
    }
    csv.end_row();
  }
  return text;
}

Rank rank_at_cursor(std::string_view cursor) {
  const std::string text = cursor_parts(cursor, 1)[0];
  std::string_view rest = text;
  const auto clicks = parse_number<std::int64_t>(take_until(rest, '/'));
  if (!clicks || *clicks < 0) throw bad_cursor();
  const std::string_view domain = take_until(rest, '/');
  return {*clicks, std::string(domain), std::string(rest)};
}

}  // namespace

LinkFilter ClickStats::select(const Caller& caller, const StatsQuery& query) const {
  LinkFilter selection{.owner = query.owner.value_or(caller.owner)};
  if (selection.owner != caller.owner && !caller.admin) {
    throw forbidden("only an admin key may see another owner's links", "owner");
  }
  if (selection.owner == "*" && caller.admin) selection.owner.reset();
  if (query.tag == "") throw bad_field("tag", "must not be empty");
  if (query.tag) selection.with_tags.tags = {*query.tag};
  selection.domains = caller.domains;
  if (query.domain) {
    const std::string key = domains.key_of(*query.domain);
    if (!caller.may_use(key)) throw forbidden("this key may not use that domain", "domain");
    selection.domains = std::vector{key};
  }
  return selection;
}

// Citus has no snapshot that spans servers, so a merge that commits during the read can show its
// clicks both in the journal, on the coordinator, and in the days, on a worker. Such a read is
// repeated. The last attempt leaves the journal out instead, and has an earlier as_of for that.
StatsReply ClickStats::of_link(const Link& link, const StatsQuery& query) const {
  const StatsRange range(settings, query);
  for (int attempt = 1;; ++attempt) {
    const bool with_journal = attempt < kLinkStatsAttempts;
    StatsSnapshot snapshot(database);
    Connection& connection = snapshot.connection;
    ClickReport report(connection, range, Subject::kLink,
                       {.domains = std::vector{link.domain}, .code = link.code});
    const Result totals = connection.query(
        "SELECT clicks, bots, imported AS imported_clicks, cdn_clicks FROM click_totals "
        "WHERE domain = $1 AND code = $2",
        {link.domain, link.code});
    Json head{
        {"code", link.code}, {"domain", link.domain}, {"short_url", domains.short_url(link.key())}};
    for (const char* name : {"clicks", "bots", "imported_clicks", "cdn_clicks"}) {
      head[name] = totals.empty() ? 0 : totals[0].integer(name);
    }
    head.update(snapshot.coverage(with_journal, link.cdn_ttl != 0));
    if (with_journal) {
      const JournalledClicks journalled(connection, link.key());
      const bool may_be_torn = !journalled.rows.empty() && is_distributed(connection);
      snapshot.transaction.commit();
      if (may_be_torn && !journalled.are_unmerged(connection)) continue;
      report.add(journalled.rows);
    }
    return {report.text(std::move(head), query)};
  }
}

StatsReply ClickStats::of_group(const Caller& caller, const StatsQuery& query) const {
  const LinkFilter selection = select(caller, query);
  const StatsRange range(settings, query);
  StatsSnapshot snapshot(database);
  const ClickReport report(snapshot.connection, range, Subject::kGroup, selection);
  Json head{{"tag", json_or_null(query.tag)},
            {"domain", json_or_null(query.domain)},
            {"owner", json_or_null(selection.owner)},
            {"clicks", report.total().clicks},
            {"bots", report.total().bots}};
  head.update(snapshot.coverage());
  return {report.text(std::move(head), query)};
}

StatsReply ClickStats::top_links(const Caller& caller, const StatsQuery& query) const {
  Ranking ranking{.selection = select(caller, query), .limit = query.limit + 1};
  StatsRange range(settings, query);
  if (query.from || query.to) ranking.span = range.span;
  if (!query.cursor.empty()) ranking.after = rank_at_cursor(query.cursor);

  Json page{{"links", Json::array()}, {"next_cursor", nullptr}};
  {
    StatsSnapshot snapshot(database);
    page.update(snapshot.coverage(/*with_journal=*/!ranking.span));
    if (ranking.span) range.check_precision(snapshot.connection);
  }
  page["warnings"] = range.warnings;
  const Result ranked = most_clicked(database, ranking);
  const auto shown = std::min(ranked.size(), static_cast<std::size_t>(query.limit));
  for (std::size_t i = 0; i < shown; ++i) {
    const Row link = ranked[i];
    const LinkKey key{link.text("domain"), link.text("code")};
    page["links"].push_back({{"code", key.code},
                             {"domain", key.domain},
                             {"short_url", domains.short_url(key)},
                             {"url", json_or_null(link.optional_text("url"))},
                             {"title", json_or_null(link.optional_text("title"))},
                             {"clicks", link.integer("clicks")},
                             {"bots", link.integer("bots")}});
  }
  std::optional<std::string> next;
  if (shown < ranked.size()) {
    const Rank last = rank_of(ranked[shown - 1]);
    page["next_cursor"] =
        next.emplace(to_hex(fmt::format("{}/{}/{}", last.clicks, last.domain, last.code)));
  }
  if (query.format == StatsFormat::kJson) return {json_text(page)};

  std::string note = page["note"];
  for (const std::string& warning : range.warnings) {
    note += " " + warning;
  }
  for (Json& link : page["links"]) {
    link.update({{"as_of", page["as_of"]}, {"note", note}});
  }
  return {list_csv(page["links"], {"code", "domain", "short_url", "url", "title", "clicks", "bots",
                                   "as_of", "note"}),
          next};
}

StatsReply ClickStats::tags(const Caller& caller, const StatsQuery& query) const {
  TagSearch search{.within = select(caller, query), .with_clicks = true, .limit = query.limit};
  search.after = cursor_parts(query.cursor, 1)[0];
  const Json as_of = StatsSnapshot(database).coverage()["as_of"];
  const FoundTags found = search_tags(database, search);
  std::optional<std::string> next;
  if (found.total > query.limit) next = to_hex(found.tags.back().tag);
  Json items = Json::array();
  for (const auto& [tag, links, clicks, bots] : found.tags) {
    items.push_back({{"tag", tag}, {"links", links}, {"clicks", clicks}, {"bots", bots}});
  }
  if (query.format == StatsFormat::kCsv)
    return {list_csv(items, {"tag", "links", "clicks", "bots"}), next};
  return {json_text({{"tags", items}, {"next_cursor", json_or_null(next)}, {"as_of", as_of}})};
}

}  // namespace edgelink
