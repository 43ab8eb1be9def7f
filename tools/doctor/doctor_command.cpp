#include <fmt/format.h>

#include <boost/url/parse.hpp>
#include <functional>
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
  return {url, arguments.text("--domain"), arguments.duration("--wait")};
}

// A check is left out if one that it rests on could not be made.
void examine_deployment(Service& service, const Arguments& arguments, Findings& findings) {
  const CanaryPlan plan = canary_plan(arguments);
  const auto examine = [&](std::string_view name,
                           const std::function<void(Service&, Findings&)>& check,
                           const char* fix_if_it_throws) {
    findings.begin(name);
    try {
      check(service, findings);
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

  const auto settings = [&](Service&, Findings&) {
    examine_settings(service, findings, arguments.text("--config"));
  };
  if (!examine("settings", settings, "Correct it; `edgelink reference settings` describes each."))
    return;

  bool has_schema = false;
  if (examine("postgres", examine_postgres, kPostgresFix)) {
    const int faults = findings.count("fault");
    examine("schema", examine_schema, kPostgresFix);
    has_schema = findings.count("fault") == faults;
    if (has_schema) examine("roles", examine_roles, kPostgresFix);
    if (has_schema) examine("citus", examine_citus, kPostgresFix);
    examine("replication", examine_replication, kPostgresFix);
    // A commit that waits for a missing replica would keep the log's lock after we had gone.
    if (findings.count("fault") == faults) {
      examine("writes", examine_writes,
              "Look in PostgreSQL's log, and check its disk, replicas and triggers.");
    }
  }
  const bool has_redis =
      examine("redis", examine_redis, kRedisFix) && !service.settings().text("redis").empty();
  if (!has_schema) return;
  examine("service", examine_parts, kPostgresFix);
  if (has_redis) examine("edges", examine_edges, kRedisFix);
  if (has_redis) examine("clicks", examine_clicks, kRedisFix);
  examine("logs", examine_cdn_logs, kPostgresFix);
  examine("kafka", examine_kafka, "Correct the [kafka] settings.");
  examine("purges", examine_purges, kPostgresFix);
  examine("losses", examine_losses, kPostgresFix);
  if (plan.url.empty()) return;
  examine(
      "canary", [&](Service&, Findings&) { examine_canary(service, findings, plan); },
      "Check the URL's DNS and certificate, that NGINX runs, and that links can be created.");
}

void run_doctor(Service& service, const Arguments& arguments) {
  Findings findings;
  examine_deployment(service, arguments, findings);
  if (arguments.has("--json")) {
    print_json(findings.json());
  } else {
    std::cout << findings.text();
  }
  if (findings.count("fault") > 0) throw ExitStatus{1};
}

}  // namespace

std::string Findings::text() const {
  std::string text;
  for (const Finding& one : all_) {
    text += fmt::format("{:<7} {:<12} {}\n", one.level == "fault" ? "FAULT" : one.level, one.check,
                        printable(one.finding));
    if (!one.fix.empty()) text += fmt::format("{:<20} Fix: {}\n", "", printable(one.fix));
  }
  return text + fmt::format("\nFaults: {}. Advice: {}.\n", count("fault"), count("advice"));
}

Json Findings::json() const {
  Json findings = Json::array();
  for (const Finding& one : all_) {
    findings.push_back({{"level", one.level},
                        {"check", one.check},
                        {"finding", one.finding},
                        {"fix", one.fix.empty() ? Json() : Json(one.fix)}});
  }
  return {{"faults", count("fault")}, {"findings", findings}};
}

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
