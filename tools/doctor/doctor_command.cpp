#include <fmt/format.h>

#include <boost/url/parse.hpp>
#include <iostream>

#include "create-service/base/json.hpp"
#include "create-service/base/printable.hpp"
#include "tools/doctor/checks.hpp"

namespace edgelink {
namespace {

CanaryPlan canary_plan(const Arguments& arguments) {
  std::string url = arguments.text("URL");
  const auto parts = boost::urls::parse_absolute_uri(url);
  if (arguments.has("URL") &&
      (!parts || (parts->scheme() != "http" && parts->scheme() != "https") ||
       parts->encoded_host().empty() || parts->has_query())) {
    throw UsageError("URL must start with https:// or http://, be in ASCII and have no query");
  }
  url.erase(url.find_last_not_of('/') + 1);
  return {url, named_domain(arguments), arguments.duration("--wait")};
}

// A check is left out if one that it rests on could not be made.
void examine_deployment(Service& service, const Arguments& arguments, Findings& findings) {
  const CanaryPlan plan = canary_plan(arguments);
  const auto examine = [&](std::string_view name, const char* fix_if_it_throws, auto check,
                           const auto&... more) {
    findings.check = name;
    try {
      check(service, findings, more...);
      return true;
    } catch (const std::exception& error) {
      findings.fault(error.what(), fix_if_it_throws);
      return false;
    }
  };
  constexpr const char* kPostgresFix =
      "Start PostgreSQL, or correct the postgres setting and its role's rights.";
  constexpr const char* kRedisFix =
      "Start Redis, or correct the redis setting and its user's rights.";
  constexpr const char* kSettingsFix = "Correct it; `edgelink reference settings` describes each.";
  constexpr const char* kWritesFix =
      "Look in PostgreSQL's log, and check its disk, replicas and triggers.";
  constexpr const char* kCanaryFix =
      "Check the URL's DNS and certificate, that NGINX runs, and that links can be created.";

  if (!examine("settings", kSettingsFix, examine_settings, arguments.text("--config"))) return;
  bool has_schema = false;
  if (examine("postgres", kPostgresFix, examine_postgres)) {
    const auto faults = findings.count("fault");
    examine("schema", kPostgresFix, examine_schema);
    has_schema = findings.count("fault") == faults;
    if (has_schema) examine("roles", kPostgresFix, examine_roles);
    if (has_schema) examine("citus", kPostgresFix, examine_citus);
    examine("replication", kPostgresFix, examine_replication);
    // A commit that waits for a missing replica would keep the log's lock after we had gone.
    if (findings.count("fault") == faults) examine("writes", kWritesFix, examine_writes);
    if (has_schema) examine("samples", kPostgresFix, examine_samples);
  }
  const bool has_redis =
      examine("redis", kRedisFix, examine_redis, has_schema) && service.redis() != nullptr;
  if (!has_schema) return;
  examine("service", kPostgresFix, examine_parts);
  if (has_redis) examine("edges", kRedisFix, examine_edges);
  if (has_redis) examine("clicks", kRedisFix, examine_clicks);
  examine("logs", kPostgresFix, examine_cdn_logs);
  examine("kafka", "Correct the [kafka] settings.", examine_kafka);
  examine("purges", kPostgresFix, examine_purges);
  examine("losses", kPostgresFix, examine_losses);
  if (!plan.url.empty()) examine("canary", kCanaryFix, examine_canary, plan);
}

void run_doctor(Service& service, const Arguments& arguments) {
  Findings findings;
  examine_deployment(service, arguments, findings);
  Json json = {{"faults", findings.count("fault")}, {"findings", Json::array()}};
  std::string text;
  for (const auto& [level, check, finding, fix] : findings.all) {
    json["findings"].push_back({{"level", level},
                                {"check", check},
                                {"finding", finding},
                                {"fix", fix.empty() ? Json() : Json(fix)}});
    text += fmt::format("{:<7} {:<12} {}\n", level == "fault" ? "FAULT" : level, check,
                        printable(finding));
    if (!fix.empty()) text += fmt::format("{:<20} Fix: {}\n", "", printable(fix));
  }
  text +=
      fmt::format("\nFaults: {}. Advice: {}.\n", findings.count("fault"), findings.count("advice"));
  std::cout << (arguments.has("--json") ? json_text(json, 2) + '\n' : text);
  if (findings.count("fault") > 0) throw ExitStatus{1};
}

}  // namespace

Command doctor_command() {
  return {
      .name = "doctor",
      .summary = "Check a deployment, and say how to fix what is wrong.",
      .details =
          "It checks the settings, that the schema is whole, roles, Citus's workers, synchronous "
          "replication, that a write can commit, Redis and its eviction policy, edges' lag and "
          "clocks, CDN purges, and what was lost. A fault makes the exit status 1; advice does "
          "not.",
      .options = {{.name = "URL",
                   .help = "What short links start with, as the public sees them. A canary "
                           "link is then created, followed and disabled. Its target is "
                           "never requested."},
                  domain_option(),
                  {.name = "--wait",
                   .value = "DURATION",
                   .help = "How long the canary's takedown may take.",
                   .fallback = "15s"},
                  json_option()},
      .run = run_doctor,
  };
}

}  // namespace edgelink
