#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <set>
#include <system_error>

#include "common/link_record.hpp"
#include "common/text.hpp"
#include "tools/cli/command.hpp"
#include "tools/tune/analysis.hpp"
#include "tools/tune/report.hpp"

namespace edgelink {
namespace tune {
namespace {

constexpr std::size_t kMaxLogs = 500;
constexpr std::size_t kMaxZoneSizes = 12;
constexpr std::int64_t kMaxLinks = 100'000'000'000;
constexpr std::uint64_t kMaxZoneMegabytes = 64 * 1024;

std::vector<std::uint64_t> zone_sizes(std::string_view list) {
  std::set<std::uint64_t> sizes;
  do {
    const std::string size = ascii_lower(trimmed(take_until(list, ',')));
    const std::uint64_t unit = size.ends_with('g') ? 1024 : size.ends_with('m') ? 1 : 0;
    const auto count = parse_number<std::uint32_t>(size.substr(0, size.size() - 1));
    const std::uint64_t megabytes = count.value_or(0) * unit;
    if (megabytes == 0 || megabytes > kMaxZoneMegabytes || sizes.size() == kMaxZoneSizes) {
      throw UsageError("--zones must be up to 12 sizes from 1m to 64g, such as 16m,64m,1g");
    }
    sizes.insert(megabytes * kMegabyte);
  } while (!list.empty());
  return {sizes.begin(), sizes.end()};
}

Assumptions assumptions_from(const Arguments& arguments) {
  return {.zone_bytes = zone_sizes(arguments.text("--zones")),
          .target_bytes =
              static_cast<std::size_t>(arguments.integer("--target-bytes", 1, kMaxTargetBytes)),
          .cache_ttl = arguments.duration("--cache-ttl"),
          .negative_ttl = arguments.duration("--negative-ttl"),
          .redis_ttl = arguments.duration("--redis-ttl"),
          .cdn_caches = static_cast<std::uint64_t>(arguments.integer("--cdn-caches", 1, 1000)),
          .stored_links = arguments.optional_integer("--links", 1, kMaxLinks)};
}

std::string location_prefix(const std::string& prefix) {
  if (!prefix.starts_with('/')) throw UsageError("--prefix must be a path such as /r/");
  return prefix.ends_with('/') ? prefix : prefix + '/';
}

void check_paths(const std::vector<std::string>& logs, const std::string& report) {
  if (logs.size() > kMaxLogs) throw UsageError("at most 500 logs can be read at once");
  if (std::count(logs.begin(), logs.end(), "-") > 1) throw UsageError("- can be given only once");
  std::set<std::filesystem::path> files;
  for (const std::string& log : logs) {
    std::error_code missing;
    const std::filesystem::path file = std::filesystem::canonical(log, missing);
    if (!missing && !files.insert(file).second) {
      throw UsageError(printable(log) + " is given twice, which would inflate every hit rate");
    }
    if (std::error_code ignored; std::filesystem::equivalent(log, report, ignored)) {
      throw UsageError("--html names the log, which the report would overwrite");
    }
  }
}

void print_report(const Report& report) {
  for (const Section& section : report.sections) {
    std::cout << section.title << '\n';
    if (!section.explanation.empty()) std::cout << section.explanation << '\n';
    print_table(section.rows);
    std::cout << '\n';
  }
  fmt::print("Directives for the http block\n    {}\n\n", fmt::join(report.directives, "\n    "));
  for (const std::string& note : report.notes) {
    std::cout << printable(note) << '\n';
  }
}

void write_report(const std::string& path, const std::string& html) {
  std::ofstream file(path, std::ios::binary);
  file << html;
  file.close();
  if (!file) {
    throw std::system_error(errno, std::generic_category(),
                            "cannot write the report to " + path + " (see --html)");
  }
}

void run_tune(Service&, const Arguments& arguments) {
  const std::string& report_path = arguments.text("--html");
  const std::vector<std::string>& logs = arguments.list("LOG");
  check_paths(logs, report_path);
  const Report report = report_on(
      analyse_logs(logs, location_prefix(arguments.text("--prefix")), assumptions_from(arguments)));
  const bool as_json = arguments.has("--json");
  as_json ? print_json(report.json) : print_report(report);
  if (as_json && !arguments.has("--html")) return;
  write_report(report_path, html_page(report, logs));
  if (!as_json) std::cout << "The report with plots is in " << printable(report_path) << '\n';
}

}  // namespace
}  // namespace tune

Command tune_command() {
  return {
      .name = "tune",
      .summary = "Advise on the zone, the known codes and the CDN lifetime, from an access log.",
      .details =
          "Replays the log through the module's own cache, prints the findings and the directives "
          "to paste, and writes an HTML report. It needs no database.",
      .options =
          {{.name = "LOG",
            .help = "An access log in NGINX's combined format or edgelink's, gzipped or not, or - "
                    "for standard input. Several are merged by time.",
            .required = true,
            .repeats = true},
           {"--html", "FILE", "Where to write the report. With --json, only if this is given.",
            "edgelink-tune.html"},
           {"--prefix", "PATH", "The edge's location, for a combined log.", "/"},
           {"--zones", "SIZES", "The zone sizes to try.", "1m,4m,16m,64m,256m,1g,4g"},
           {"--target-bytes", "N", "The mean length of a target, which logs do not record.", "100"},
           {"--links", "N",
            "How many links the database will hold, which logs do not record. It sizes "
            "edgelink_known_codes, and the zone that holds them all."},
           {"--cache-ttl", "TIME", "The edge's edgelink_cache_ttl.", "1h"},
           {"--negative-ttl", "TIME", "The edge's edgelink_cache_negative_ttl.", "10s"},
           {"--redis-ttl", "TIME", "The edge's edgelink_redis_ttl.", "24h"},
           {"--cdn-caches", "N", "How many separate CDN caches the clients are spread over.", "1"},
           json_option()},
      .run = tune::run_tune};
}

}  // namespace edgelink
