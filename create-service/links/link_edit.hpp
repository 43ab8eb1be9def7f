#pragma once

#include "create-service/keys/caller.hpp"
#include "create-service/links/link_policy.hpp"
#include "create-service/links/link_row.hpp"

namespace edgelink {

// A field's new value, if it is to change. For a field that can be empty, the value may be that.
template <typename T>
using NewValue = std::optional<T>;

// What is to change in a link, not yet checked.
struct LinkEdit {
  NewValue<std::string> url;
  NewValue<std::optional<Time>> starts_at;
  NewValue<std::optional<Time>> expires_at;
  NewValue<std::optional<std::int64_t>> status;
  NewValue<std::optional<std::int64_t>> cdn_ttl;
  NewValue<bool> forward_query;
  NewValue<bool> replace_query;
  NewValue<std::vector<Rule>> rules;
  NewValue<std::optional<std::string>> title;
  NewValue<std::vector<std::string>> tags;
  NewValue<std::optional<std::string>> expired_url;
  NewValue<bool> forward_path;
  NewValue<std::string> owner;  // for admins

  // If set, the edit is refused unless the link still has one of these revisions.
  std::optional<std::vector<std::int64_t>> if_revision;

  // As an import's rows are, it may have expired, and is spared the reputation check.
  bool is_import = false;
  // A past expiry ends the link, where it would otherwise be refused as a mistake.
  bool may_expire = false;
};

// The link as the edit would leave it, checked in memory. Throws a Problem.
Link apply_edit(const Link& link, const LinkEdit& edit, const Caller& caller,
                const LinkPolicy& policy);

// Whether an edge could answer differently for the two, now or later, were they not disabled.
bool answers_differ(const Link& one, const Link& other);

// {"field": {"old": ..., "new": ...}}, by the API's names. It is empty if the two are the same.
Json changes_json(const Link& before, const Link& after);

}  // namespace edgelink
