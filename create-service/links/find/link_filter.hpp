#pragma once

#include "create-service/keys/caller.hpp"
#include "create-service/postgres/sql_builder.hpp"

namespace edgelink {

struct TagFilter {
  std::vector<std::string> tags;
  bool needs_all = false;  // otherwise any one of them

  bool operator==(const TagFilter&) const = default;
};

// Selects the links that meet every condition that is set.
struct LinkFilter {
  std::optional<std::string> owner;
  std::optional<std::vector<std::string>> domains;  // any of these, as links store them
  std::optional<std::string> key_id;                // of the API key that made it
  std::optional<std::string> state;                 // as state_name() spells it
  std::optional<std::string> host;                  // of the target
  std::optional<std::string> code;
  std::optional<std::string> text;  // in the code, target, title or a tag, in any letter case
  TagFilter with_tags;
  TagFilter without_tags;
  std::optional<Time> created_after;  // inclusive
  std::optional<Time> created_before;
  bool without_expired = false;
  bool without_deleted = false;

  bool operator==(const LinkFilter&) const = default;

  // Leaves out the links of every other domain.
  void keep_domain(const std::string& domain);
};

// The links that the caller may see, without the deleted. Throws a 403 Problem if it lacks `scope`.
LinkFilter visible_links_of(const Caller& caller, Scope scope = Scope::kRead);

// A condition on the columns of `links`. Throws a 400 Problem.
std::string filter_sql(const LinkFilter& filter, Binder& bind);

// What the index of targets' hosts holds.
inline constexpr const char* kHostKeySql = R"(target_host_key(url) COLLATE "C")";

// For a statement that may read every link. The server gives up on it after 10 s, as we do, or a
// client could pile up any number of them.
Result run_search(Database& database, const std::string& sql, Params params,
                  Plan plan = Plan::kAny);

}  // namespace edgelink
