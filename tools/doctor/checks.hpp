#pragma once

#include <string>

#include "tools/cli/command.hpp"
#include "tools/doctor/findings.hpp"
#include "tools/wiring/service.hpp"

namespace edgelink {

// Each adds at least one finding, or throws. Only the last two write anything.

void examine_settings(Service& service, Findings& findings, const std::string& file);

void examine_postgres(Service& service, Findings& findings);
void examine_schema(Service& service, Findings& findings);
// Finds nothing on plain PostgreSQL.
void examine_citus(Service& service, Findings& findings);
void examine_roles(Service& service, Findings& findings);
void examine_replication(Service& service, Findings& findings);

void examine_redis(Service& service, Findings& findings);
void examine_edges(Service& service, Findings& findings);
void examine_purges(Service& service, Findings& findings);
void examine_parts(Service& service, Findings& findings);
void examine_losses(Service& service, Findings& findings);

void examine_writes(Service& service, Findings& findings);

void examine_clicks(Service& service, Findings& findings);
// Finds nothing where Kafka is not in use.
void examine_cdn_logs(Service& service, Findings& findings);
void examine_kafka(Service& service, Findings& findings);

struct CanaryPlan {
  std::string url;  // without a final '/'
  std::string domain;
  Duration patience;
};

void examine_canary(Service& service, Findings& findings, const CanaryPlan& plan);

}  // namespace edgelink
