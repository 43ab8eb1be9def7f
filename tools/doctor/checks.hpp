#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "tools/cli/command.hpp"
#include "tools/wiring/service.hpp"

namespace edgelink {

struct Finding {
  std::string_view level;
  std::string_view check;
  std::string finding;
  std::string fix;
};

// What `doctor` has found. A fault is wrong now; advice is about what could go wrong, or did.
struct Findings {
  std::string_view check;  // the one that is running: "schema"
  std::vector<Finding> all;

  void ok(const std::string& finding) { all.push_back({"ok", check, finding, {}}); }
  void advise(const std::string& finding, const std::string& fix) {
    all.push_back({"advice", check, finding, fix});
  }
  void fault(const std::string& finding, const std::string& fix) {
    all.push_back({"fault", check, finding, fix});
  }

  // The same as ok(), unless the check has already found something.
  void otherwise_ok(const std::string& finding) {
    if (all.empty() || all.back().check != check) ok(finding);
  }

  auto count(std::string_view level) const {
    return std::ranges::count(all, level, &Finding::level);
  }
};

// Each adds its findings, or throws. Only examine_writes() and examine_canary() write anything.

void examine_settings(Service& service, Findings& findings, const std::string& file);

void examine_postgres(Service& service, Findings& findings);
void examine_schema(Service& service, Findings& findings);
void examine_samples(Service& service, Findings& findings);
// Finds nothing on plain PostgreSQL.
void examine_citus(Service& service, Findings& findings);
void examine_roles(Service& service, Findings& findings);
void examine_replication(Service& service, Findings& findings);

void examine_redis(Service& service, Findings& findings, bool has_schema);
void examine_edges(Service& service, Findings& findings);
void examine_purges(Service& service, Findings& findings);
void examine_parts(Service& service, Findings& findings);
void examine_losses(Service& service, Findings& findings);

void examine_writes(Service& service, Findings& findings);

void examine_clicks(Service& service, Findings& findings);
// These two find nothing where the feature is not in use.
void examine_cdn_logs(Service& service, Findings& findings);
void examine_kafka(Service& service, Findings& findings);

struct CanaryPlan {
  std::string url;  // without a final '/'
  std::string domain;
  Duration patience;
};

void examine_canary(Service& service, Findings& findings, const CanaryPlan& plan);

}  // namespace edgelink
