#pragma once

#include <array>

#include "common/link_key.hpp"
#include "create-service/base/json_fwd.hpp"
#include "create-service/postgres/sql_value.hpp"

namespace edgelink {

enum class LinkState { kActive, kDisabled, kExpired, kScheduled, kErased };

// Another target for some visitors. Each list that is not empty must have the visitor's value.
struct Rule {
  std::vector<std::string> os;
  std::vector<std::string> device;
  std::vector<std::string> country;
  std::vector<std::string> language;
  std::string url;
  // The share of visitors that it takes, after the shares of the rules before it.
  std::optional<std::int64_t> percent;

  bool operator==(const Rule&) const = default;
};

inline constexpr std::array<std::pair<const char*, std::vector<std::string> Rule::*>, 4>
    kRuleConditions{{{"os", &Rule::os},
                     {"device", &Rule::device},
                     {"country", &Rule::country},
                     {"language", &Rule::language}}};

// As the API shows them and the table holds them.
Json rules_json(const std::vector<Rule>& rules);

// The value of the `rules` column: empty, for NULL, if there are none.
std::optional<std::string> rules_column(const std::vector<Rule>& rules);

// A row of `links`.
struct Link {
  std::string domain;
  std::string code;
  std::string url;  // empty once cleanup has dropped an expired link's target
  std::string owner;
  Time created_at;
  std::optional<Time> expires_at;
  std::optional<Time> disabled_at;
  std::optional<std::string> disabled_by;
  std::optional<std::string> disabled_reason;
  std::optional<std::int64_t> status;
  std::optional<std::int64_t> cdn_ttl;
  bool forward_query = false;
  std::optional<std::string> title;
  std::vector<std::string> tags;
  std::optional<Time> starts_at;
  std::vector<Rule> rules;     // the first that holds wins
  bool replace_query = false;  // a forwarded parameter replaces the target's own of that name
  std::optional<std::string> key_id;
  std::int64_t revision = 1;
  std::optional<Time> edited_at;
  std::optional<Time> erased_at;
  std::optional<Time> deleted_at;          // through Shlink's API, which then no longer shows it
  std::optional<std::string> expired_url;  // where it leads once it has expired
  bool forward_path = false;               // /code/more leads to the target plus /more

  LinkKey key() const { return {domain, code}; }
  LinkState state(Time now) const;

  // Every URL that it can lead to: its own if it still has one, its rules', and its `expired_url`.
  std::vector<std::string_view> targets() const;
};

// What to select, first in the row, for link_from_row().
inline constexpr const char* kLinkColumns =
    "domain, code, url, owner, created_at, expires_at, disabled_at, disabled_by, disabled_reason, "
    "status, cdn_ttl, forward_query, title, tags, starts_at, rules, replace_query, key_id, "
    "revision, edited_at, erased_at, deleted_at, expired_url, forward_path";

Link link_from_row(const Row& row);

// The columns that whoever makes or edits a link may give it.
inline constexpr const char* kGivenColumns =
    "domain, code, url, owner, expires_at, status, cdn_ttl, forward_query, title, tags, starts_at, "
    "rules, replace_query, expired_url, forward_path";

// Their 15 values, and then `more`.
Params given_values(const Link& link, std::initializer_list<Param> more);

// "active", "disabled", "expired", "scheduled" or "erased".
std::string_view state_name(LinkState state);

}  // namespace edgelink
