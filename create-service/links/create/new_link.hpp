#pragma once

#include <optional>

#include "create-service/base/problem.hpp"
#include "create-service/keys/caller.hpp"
#include "create-service/links/create/link_inserts.hpp"
#include "create-service/links/domains/domains.hpp"
#include "create-service/links/link_policy.hpp"

namespace edgelink {

// A link as somebody asks for it, not yet checked.
struct LinkDraft {
  std::string url;
  std::optional<std::string> alias;
  std::string domain;
  std::optional<Time> expires_at;
  std::optional<std::int64_t> status;
  std::optional<std::int64_t> cdn_ttl;
  bool forward_query = false;
  std::optional<std::string> title;
  std::vector<std::string> tags;
  std::optional<std::int64_t> length;  // of a generated code
  bool reuse = false;                  // an existing link to the target will do
  std::optional<Time> starts_at;
  std::vector<Rule> rules;
  bool replace_query = false;
};

// A checked draft, and what has become of it.
struct NewLink : LinkInsert {
  enum class Outcome { kPending, kCreated, kReused, kRefused };

  bool reuse = false;
  Outcome outcome = Outcome::kPending;
  std::optional<Problem> problem;  // set if refused
  int collisions = 0;              // of its generated codes with codes that are taken

  bool is_pending() const { return outcome == Outcome::kPending; }

  void refuse(const Problem& cause) {
    outcome = Outcome::kRefused;
    problem = cause;
  }
};

// Checks a draft's fields and passes them through the policy, in memory. Throws a Problem.
NewLink check_draft(LinkDraft draft, const Caller& caller, const Domains& domains,
                    const LinkPolicy& policy);

}  // namespace edgelink
