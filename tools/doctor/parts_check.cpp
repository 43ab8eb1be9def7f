#include <fmt/format.h>

#include "tools/doctor/checks.hpp"
#include "tools/wiring/serve.hpp"

namespace edgelink {

void examine_parts(Service& service, Findings& findings) {
  const std::vector<PartStatus> parts = part_statuses(service.database());
  if (std::ranges::none_of(parts, &PartStatus::is_running))
    return findings.advise("No service is running.", "Start `edgelink serve`.");
  for (const PartStatus& part : parts) {
    if (part.is_running) continue;
    findings.fault(fmt::format("No instance runs the part {}, which {}.", part.name, part.work),
                   fmt::format("Start `edgelink serve --only {}`.", part.name));
  }
  findings.otherwise_ok("Every part of the service is running.");
}

}  // namespace edgelink
