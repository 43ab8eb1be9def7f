#pragma once

#include <optional>

#include "create-service/base/problem.hpp"
#include "create-service/links/link_row.hpp"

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
  std::optional<std::string> expired_url;
  bool forward_path = false;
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

// Drops what a visitor cannot find out, for a caller who finds a link but may not read links.
inline void hide_notes(Link& link) {
  link.title.reset();
  link.tags.clear();
  link.key_id.reset();
}

}  // namespace edgelink
