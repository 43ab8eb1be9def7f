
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

std::optional<Time> range_bound(const Request& request, std::string_view name) {
  const auto text = request.query(name);
  return text ? std::optional(parse_range_bound(name, *text)) : std::nullopt;
}

Response get_link_stats(const Links& links, const ClickStats& clicks, const Request& request) {
  request.allow_query({"domain", "interval", "from", "to", "limit", "format"});
  const bool csv = wants_csv(request);
  StatsQuery query{.from = range_bound(request, "from"), .to = range_bound(request, "to")};
  query.interval = request.query("interval").value_or(query.interval);
  query.limit = request.query_integer("limit", 1, kMaxStatsListLength).value_or(query.limit);
  const LinkStats stats = clicks.of_link(requested_link(links, request), query);
  if (csv) return csv_response(stats_csv(stats), "stats.csv");
  return {.content_type = "application/json", .body = stats_json_text(stats)};
}

Response get_top_links(const ClickStats& clicks, const Request& request) {
  request.allow_query({"owner", "from", "to", "limit", "format"});
  const bool csv = wants_csv(request);
  TopQuery query{.from = range_bound(request, "from"), .to = range_bound(request, "to")};
  query.limit = request.query_integer("limit", 1, kMaxStatsListLength).value_or(query.limit);
  const std::string_view owner = request.query("owner").value_or(request.caller.owner);
  if (owner != request.caller.owner && !request.caller.admin) {
    throw Problem(403, "only an admin key may see another owner's links", "owner");
  }
  if (owner != "*" || !request.caller.admin) query.owner = owner;
  const TopLinks top = clicks.top_links(query);
  return csv ? csv_response(top_links_csv(top), "top-links.csv")
             : json_response(top_links_json(top));
}

}  // namespace

std::vector<Route> stats_routes(const Links& links, const ClickStats& stats) {
  return {{.method = "GET",
           .path = "/api/links/{code}/stats",
           .handler = handler_of(get_link_stats, links, stats)},
          {.method = "GET", .path = "/api/stats/top", .handler = handler_of(get_top_links, stats)}};
}

}  // namespace edgelink
