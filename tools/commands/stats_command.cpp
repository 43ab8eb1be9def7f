#include <fmt/format.h>

#include "create-service/base/json.hpp"
#include "create-service/clicks/stats_output.hpp"
#include "tools/commands/commands.hpp"

namespace edgelink {
namespace {

int run_stats(Service& service, const Arguments& arguments) {
  if (arguments.has("--json") && arguments.has("--csv")) {
    throw UsageError("give --json or --csv, not both");
  }
  StatsQuery query{
      .interval = arguments.text("--interval"),
      .limit = static_cast<std::size_t>(arguments.integer("--limit", 1, kMaxStatsListLength))};
  if (arguments.has("--from")) query.from = parse_range_bound("--from", arguments.text("--from"));
  if (arguments.has("--to")) query.to = parse_range_bound("--to", arguments.text("--to"));
  const Link link = named_link(service, arguments);
  const LinkStats stats = service.click_stats().of_link(link, query);
  if (arguments.has("--json")) {
    print_json(Json::parse(stats_json_text(stats)));
  } else {
    fmt::print("{}", arguments.has("--csv") ? stats_csv(stats) : stats_chart(stats));
  }
  return 0;
}

}  // namespace

Command stats_command() {
  return {
      .name = "stats",
      .summary = "Draw a link's clicks, referrers, countries and devices.",
      .options =
          {{.name = "CODE", .help = "The link's code.", .required = true},
           domain_option(),
           {.name = "--interval",
            .value = "UNIT",
            .help = "What one bar stands for.",
            .fallback = "day",
            .choices = {"minute", "hour", "day"}},
           {.name = "--from",
            .value = "TIME",
            .help = "A date or an RFC 3339 time. By default 60 minutes, 24 hours or 30 days back."},
           {.name = "--to", .value = "TIME", .help = "The end, which is left out. By default now."},
           {.name = "--limit",
            .value = "N",
            .help = "How many referrers, countries and devices to name.",
            .fallback = "10"},
           json_option(),
           {.name = "--csv", .help = "Print CSV."}},
      .run = run_stats};
}

}  // namespace edgelink
