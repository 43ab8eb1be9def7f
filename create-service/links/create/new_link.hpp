#pragma once

#include "create-service/base/problem.hpp"
#include "create-service/links/link_row.hpp"

namespace edgelink {

// A link as somebody asks for it, not yet checked.
struct LinkDraft {
  Link link;  // with the given fields, but no code or owner. Its domain is as a user typed it.
  std::optional<std::string> alias;
  std::optional<std::int64_t> length;  // of a generated code
  bool reuse = false;                  // an existing link to the target will do
};

// A checked draft, and what has become of it.
struct NewLink {
  enum class Outcome { kPending, kCreated, kReused, kRefused };

  Link link;
  bool is_alias = false;                   // otherwise the code is generated
  std::optional<std::size_t> code_length;  // of a generated code, if one was asked for
  bool reuse = false;
  bool may_read = false;  // whether its caller may see the notes on a link that is reused
  Outcome outcome = Outcome::kPending;
  std::optional<Problem> problem;  // set if refused
  int collisions = 0;              // of its generated codes with codes that are taken

  bool is_pending() const { return outcome == Outcome::kPending; }

  int status() const {
    if (problem) return problem->status;
    return outcome == Outcome::kCreated ? 201 : 200;
  }

  void refuse(const Problem& cause) {
    outcome = Outcome::kRefused;
    problem = cause;
  }
};

}  // namespace edgelink
