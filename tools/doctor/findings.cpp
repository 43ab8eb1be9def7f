#include "tools/doctor/findings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "create-service/base/json.hpp"
#include "create-service/base/printable.hpp"

namespace edgelink {

void Findings::otherwise_ok(const std::string& finding) {
  if (all_.empty() || all_.back().check != check_) ok(finding);
}

int Findings::count(std::string_view level) const {
  return static_cast<int>(std::count_if(all_.begin(), all_.end(),
                                        [&](const Finding& one) { return one.level == level; }));
}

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

}  // namespace edgelink
