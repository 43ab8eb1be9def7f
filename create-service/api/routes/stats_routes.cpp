#include "create-service/api/routes/routes.hpp"
#include "create-service/base/json.hpp"
#include "create-service/clicks/stats_output.hpp"

namespace edgelink {
namespace {

bool wants_csv(const Request& request) {
  const auto format = request.query("format");
  if (!format) return request.header("accept").value_or("").starts_with("text/csv");
  if (format != "csv" && format != "json") throw bad_field("format", "must be json or csv");
  return format == "csv";
}

Response csv_response(std::string body, const std::string& file_name) {
  return {.content_type = "text/csv; charset=utf-8",
          .body = std::move(body),
          .headers = {{"Content-Disposition", "attachment; filename=\"" + file_name + "\""}}};
}

// CSV has no place for the cursor.
Response csv_page(std::string body, const std::string& file_name,
                  const std::optional<std::string>& next_cursor) {
  Response response = csv_response(std::move(body), file_name);
  if (next_cursor) response.headers.emplace_back("Edgelink-Next-Cursor", *next_cursor);
  return response;
}

GroupQuery requested_group(const Request& request) {
  return {request.query_text("owner"), request.query_text("domain"), request.query_text("tag")};
}

StatsQuery requested_stats(const Request& request) {
  StatsQuery query;
  query.range = {request.query_text("interval").value_or(query.range.interval),
                 request.query_text("from"), request.query_text("to"),
                 request.query_text("tz").value_or(query.range.zone)};
  query.limit = request.query_integer("limit", 1, kMaxStatsListLength).value_or(query.limit);
  return query;
}

template <typename Stats>
Response stats_response(const Stats& stats, bool csv) {
  if (csv) return csv_response(stats_csv(stats), "stats.csv");
  return {.content_type = "application/json", .body = stats_json_text(stats)};
}

Response get_link_stats(const Links& links, const ClickStats& clicks, const Request& request) {
  request.allow_query({"domain", "interval", "from", "to", "tz", "limit", "format"});
  const bool csv = wants_csv(request);
  const StatsQuery query = requested_stats(request);
  return stats_response(clicks.of_link(requested_link(links, request), query), csv);
}

Response get_group_stats(const ClickStats& clicks, const Request& request) {
  request.allow_query(
      {"tag", "domain", "owner", "interval", "from", "to", "tz", "limit", "format"});
  const bool csv = wants_csv(request);
  return stats_response(
      clicks.of_group(request.caller, requested_group(request), requested_stats(request)), csv);
}

Response get_top_links(const ClickStats& clicks, const Request& request) {
  request.allow_query({"tag", "domain", "owner", "from", "to", "tz", "limit", "cursor", "format"});
  const bool csv = wants_csv(request);
  const StatsQuery query = requested_stats(request);
  const TopLinks top = clicks.top_links(request.caller, {requested_group(request), query.range,
                                                         request.query_text("cursor").value_or(""),
                                                         static_cast<std::int64_t>(query.limit)});
  return csv ? csv_page(top_links_csv(top), "top-links.csv", top.next_cursor)
             : json_response(top_links_json(top));
}

Response get_tags(const ClickStats& clicks, const Request& request) {
  request.allow_query({"domain", "owner", "limit", "cursor", "format"});
  const bool csv = wants_csv(request);
  const TagPage page =
      clicks.tags(request.caller, requested_group(request), request.query("cursor").value_or(""),
                  request.query_integer("limit", 1, kMaxStatsListLength).value_or(100));
  return csv ? csv_page(tags_csv(page), "tags.csv", page.next_cursor)
             : json_response(tags_json(page));
}

}  // namespace

std::vector<Route> stats_routes(const Links& links, const ClickStats& stats) {
  return {{"GET", "/api/links/{code}/stats", on_worker(get_link_stats, links, stats)},
          {"GET", "/api/stats", on_worker(get_group_stats, stats)},
          {"GET", "/api/stats/top", on_worker(get_top_links, stats)},
          {"GET", "/api/tags", on_worker(get_tags, stats)}};
}

}  // namespace edgelink
