#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/base/problem.hpp"

namespace edgelink {

class Service;

// Why a link may not be made.
struct Refusal {
  int status = 400;         // 403 for a blocked owner, 503 if a lookup failed and may be retried
  std::string_view field;   // "url", "alias" or "owner"; static storage
  std::string_view reason;  // a stable word such as "blocklisted"; static storage
  std::string detail;       // follows the field's name: "must not contain a user name or password"

  Problem problem() const;
};

enum class CodeOrigin {
  kAlias,       // chosen through the API by an owner
  kAdminAlias,  // chosen by an admin: may resemble a brand
  kImport,      // the whole code grammar; may resemble a brand
};

// The one check of targets and codes, for every write path. It counts its refusals, and follows
// changes to blocklist files and blocks by itself. Thread-safe; get it from the Service.
class LinkPolicy {
 public:
  // Reads the blocklists, and throws BadSetting if it cannot. The first check reads the blocks, and
  // throws Unavailable if it cannot.
  explicit LinkPolicy(Service& service);
  ~LinkPolicy();

  // Normalises `input` into `target`, whose capacity is reused, and checks it in memory.
  std::optional<Refusal> check_target(std::string_view input, std::string& target) const;

  std::optional<Refusal> check_code(std::string_view code, CodeOrigin origin) const;

  // For generated codes: one that is reserved must be drawn again. Counts no refusal.
  bool is_reserved(std::string_view code) const;

  std::optional<Refusal> check_owner(std::string_view owner) const;

  bool has_reputation_lookup() const;

  // Asks Web Risk, if it is configured, about targets that passed check_target(): one result for
  // each. It waits on the network, so call it outside a transaction. Imports skip it.
  std::vector<std::optional<Refusal>> check_reputation(
      const std::vector<std::string_view>& targets) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace edgelink
