#pragma once

#include <cstddef>
#include <optional>

#include "create-service/base/problem.hpp"
#include "create-service/links/link.hpp"

namespace edgelink {

class Service;
struct Caller;

// A link that was asked for, and what has become of it.
struct NewLink {
  enum class Outcome { kPending, kCreated, kReused, kRefused };

  Link link;
  bool is_alias = false;                      // otherwise the code is generated
  std::optional<std::size_t> private_length;  // of a generated code, if longer than usual
  bool reuse = false;

  Outcome outcome = Outcome::kPending;
  std::optional<Problem> problem;  // set if refused

  bool is_pending() const { return outcome == Outcome::kPending; }

  void refuse(const Problem& cause) {
    outcome = Outcome::kRefused;
    problem = cause;
  }

  int status() const {
    if (problem) return problem->status;
    return outcome == Outcome::kCreated ? 201 : 200;
  }
};

// Checks a create's fields and passes them through the link policy. Throws a Problem.
NewLink read_new_link(Service& service, const Json& object, const Caller& caller);

}  // namespace edgelink
