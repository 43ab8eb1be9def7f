#include "create-service/api/routes/routes.hpp"
#include "create-service/clicks/stats.hpp"

namespace edgelink {
namespace {

bool wants_csv(const Request& request) {
  const auto format = request.query("format");
  if (!format) return request.header("accept").value_or("").starts_with("text/csv");
  if (format != "csv" && format != "json") throw bad_field("format", "must be json or csv");
  return format == "csv";
}

StatsQuery requested_stats(const Request& request, std::int64_t default_limit = 10) {
  return {.interval = request.query_text("interval").value_or("day"),
          .from = request.query_text("from"),
          .to = request.query_text("to"),
          .zone = request.query_text("tz").value_or("UTC"),
          .owner = request.query_text("owner"),
          .domain = request.query_text("domain"),
          .tag = request.query_text("tag"),
          .cursor = request.query_text("cursor").value_or(""),
          .limit = request.query_integer("limit", 1, kMaxStatsListLength).value_or(default_limit),
          .format = wants_csv(request) ? StatsFormat::kCsv : StatsFormat::kJson};
}

Response stats_response(const Request& request, StatsReply reply, const std::string& file_name) {
  if (!wants_csv(request))
    return {.content_type = "application/json", .body = std::move(reply.text)};
  Response response{
      .content_type = "text/csv; charset=utf-8",
      .body = std::move(reply.text),
      .headers = {{"Content-Disposition", "attachment; filename=\"" + file_name + "\""}}};
  // CSV has no place for the cursor.
  if (reply.next_cursor) response.headers.emplace_back("Edgelink-Next-Cursor", *reply.next_cursor);
  return response;
}

Response get_link_stats(const Links& links, const ClickStats& clicks, const Request& request) {
  request.allow_query({"domain", "interval", "from", "to", "tz", "limit", "format"});
  const StatsQuery query = requested_stats(request);
  return stats_response(request, clicks.of_link(requested_link(links, request), query),
                        "stats.csv");
}

Response get_group_stats(const ClickStats& clicks, const Request& request) {
  request.allow_query(
      {"tag", "domain", "owner", "interval", "from", "to", "tz", "limit", "format"});
  return stats_response(request, clicks.of_group(request.caller, requested_stats(request)),
                        "stats.csv");
}

Response get_top_links(const ClickStats& clicks, const Request& request) {
  request.allow_query({"tag", "domain", "owner", "from", "to", "tz", "limit", "cursor", "format"});
  return stats_response(request, clicks.top_links(request.caller, requested_stats(request)),
                        "top-links.csv");
}

Response get_tags(const ClickStats& clicks, const Request& request) {
  request.allow_query({"domain", "owner", "limit", "cursor", "format"});
  return stats_response(request, clicks.tags(request.caller, requested_stats(request, 100)),
                        "tags.csv");
}

}  // namespace

std::vector<Route> stats_routes(const Links& links, const ClickStats& stats) {
  return {{"GET", "/api/links/{code}/stats", on_worker(get_link_stats, links, stats)},
          {"GET", "/api/stats", on_worker(get_group_stats, stats)},
          {"GET", "/api/stats/top", on_worker(get_top_links, stats)},
          {"GET", "/api/tags", on_worker(get_tags, stats)}};
}

}  // namespace edgelink
