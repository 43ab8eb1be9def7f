#pragma once

#include <optional>

#include "create-service/base/problem.hpp"

namespace edgelink {

struct Link;

// Why a link may not be made.
struct Refusal {
  int status = 400;         // 403 for a blocked owner, 503 if a lookup failed and may be retried
  std::string_view field;   // such as "url" or "alias"; static storage
  std::string_view reason;  // a stable word such as "blocklisted"; static storage
  std::string detail;       // follows the field's name: "must not contain a user name or password"

  Problem problem() const { return problem(std::string(field)); }

  // For a value that came in another field, such as "expired_url".
  Problem problem(const std::string& name) const {
    return Problem(status, name + " " + detail, name).coded(reason);
  }
};

enum class CodeOrigin {
  kAlias,       // chosen through the API by an owner
  kAdminAlias,  // chosen by an admin: may resemble a brand
  kImport,      // the whole code grammar; may resemble a brand
};

inline void throw_if_refused(const std::optional<Refusal>& refusal) {
  if (refusal) throw refusal->problem();
}

// What may be linked to, under which code, and by whom. Every write path asks it. Thread-safe.
class LinkPolicy {
 public:
  virtual ~LinkPolicy() = default;

  // Normalises `input` into `target`, whose capacity is reused, and checks it in memory.
  virtual std::optional<Refusal> check_target(std::string_view input,
                                              std::string& target) const = 0;
  // For a link whose targets have passed that: whether a forwarded path could lead where they may
  // not.
  virtual std::optional<Refusal> check_forwarding(const Link& link) const = 0;
  virtual std::optional<Refusal> check_code(std::string_view code, CodeOrigin origin) const = 0;
  virtual std::optional<Refusal> check_owner(std::string_view owner) const = 0;

  // For generated codes: one that is reserved must be drawn again. Counts no refusal.
  virtual bool is_reserved(std::string_view code) const = 0;

  // The name of the outside service that check_reputation() asks; empty if there is none.
  virtual std::string_view reputation_service() const = 0;

  // One result for each target, which has passed check_target(). It may wait on the network, so
  // call it outside a transaction. Imports skip it.
  virtual std::vector<std::optional<Refusal>> check_reputation(
      const std::vector<std::string_view>& targets) const = 0;
};

}  // namespace edgelink
