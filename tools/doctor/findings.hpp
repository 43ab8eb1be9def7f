#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "create-service/base/json_fwd.hpp"

namespace edgelink {

// What `doctor` has found. A fault is wrong now; advice is about what could go wrong, or did.
class Findings {
 public:
  // What the findings from here on are about: "schema".
  void begin(std::string_view check) { check_ = check; }

  void ok(const std::string& finding) { all_.push_back({"ok", check_, finding, {}}); }
  void advise(const std::string& finding, const std::string& fix) {
    all_.push_back({"advice", check_, finding, fix});
  }
  void fault(const std::string& finding, const std::string& fix) {
    all_.push_back({"fault", check_, finding, fix});
  }

  // The same as ok(), unless the check has already found something.
  void otherwise_ok(const std::string& finding);

  int count(std::string_view level) const;
  std::string text() const;
  Json json() const;

 private:
  struct Finding {
    std::string_view level;
    std::string_view check;
    std::string finding;
    std::string fix;
  };

  std::string_view check_;
  std::vector<Finding> all_;
};

}  // namespace edgelink
