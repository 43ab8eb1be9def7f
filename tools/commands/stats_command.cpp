#include <fmt/format.h>

#include "create-service/base/json.hpp"
#include "create-service/clicks/stats_output.hpp"
#include "tools/commands/commands.hpp"
#include "tools/commands/stats_options.hpp"

namespace edgelink {
namespace {

template <typename Stats>
void print_stats(const Stats& stats, const Arguments& arguments) {
  if (arguments.has("--json")) {
    print_json(Json::parse(stats_json_text(stats)));
  } else {
    fmt::print("{}", arguments.has("--csv") ? stats_csv(stats) : stats_chart(stats));
  }
}

int run_stats(Service& service, const Arguments& arguments) {
  if (arguments.has("--json") && arguments.has("--csv")) {
    throw UsageError("give --json or --csv, not both");
  }
  const StatsQuery query{
      .range = range_query(arguments),
      .limit = static_cast<std::size_t>(arguments.integer("--limit", 1, kMaxStatsListLength))};
  const ClickStats& stats = service.click_stats();
  if (!arguments.has("CODE")) {
    print_stats(stats.of_group(operator_caller(), group_query(arguments), query), arguments);
  } else if (arguments.has("--tag") || arguments.has("--owner")) {
    throw UsageError("--tag and --owner sum many links, so they go without a CODE");
  } else {
    print_stats(stats.of_link(named_link(service, arguments), query), arguments);
  }
  return 0;
}

}  // namespace

Command stats_command() {
  return {.name = "stats",
          .summary = "Draw the clicks, referrers, countries and devices of a link, or of many.",
          .options = with_report_options(
              {{.name = "CODE",
                .help = "A link's code or short URL. Without it, the links that --tag, --owner and "
                        "--domain choose are summed."},
               {.name = "--limit",
                .value = "N",
                .help = "How many referrers, countries and devices to name.",
                .fallback = "10"},
               json_option(),
               {.name = "--csv", .help = "Print CSV."}}),
          .run = run_stats};
}

}  // namespace edgelink
