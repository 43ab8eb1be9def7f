#pragma once

#include "create-service/links/domains/domains.hpp"
#include "create-service/links/find/link_list.hpp"
#include "create-service/links/link_fields.hpp"
#include "create-service/links/link_table.hpp"

namespace edgelink {

// Finds links that exist, and changes them. Every API and command comes through here, so this is
// where a caller's rights and rate limits are checked, and its owner is named in the history. A
// refusal is a Problem.
class Links {
 public:
  // Counts one write against an API key's rate limits, and returns the headers that report them.
  using RateLimiter = std::function<Headers(const Caller&)>;

  Links(Database& database, const Domains& domains, const LinkPolicy& policy, RateLimiter limiter)
      : database_(database), domains_(domains), policy_(policy), limiter_(std::move(limiter)) {}

  // `domain` and `code` are as a user typed them; the code may be a short URL. A link that the
  // caller may not see is refused as a missing one is, so that nobody learns which codes others
  // hold. `scope` is what the link is wanted for.
  Link get(std::string_view domain, std::string_view code, const Caller& caller,
           Scope scope = Scope::kRead) const;

  // `domain` is as a user typed it. The filter's own `domains` are replaced by the caller's.
  LinkPage list(LinkFilter filter, const std::optional<std::string>& domain,
                const ListPaging& paging, const Caller& caller) const;

  Json history(LinkKey key) const;

  struct Edited {
    Link link;  // as it now is
    Headers rate_limits;
  };

  // An edit that changes an answer travels as a takedown does. It never undoes a disable. It may
  // wait for a reputation check.
  Edited edit(Link link, const LinkEdit& edit, const Caller& caller,
              const std::string& reason = {}) const;

  // No rate limit or block stops a takedown. With `deletes`, the link is also marked as deleted
  // until it is restored.
  void disable(const Link& link, const Caller& caller, const std::string& reason,
               bool deletes = false) const;

  // Returns the link as it now is. A target that could not be created today, such as a blocklisted
  // one, is refused: a re-check would disable it again, and nobody would be told.
  Link restore(const Link& link, const Caller& caller, const std::string& reason) const;

  // Drops the link's targets, title and tags from every table, and disables it for good.
  Link erase(const Link& link, const Caller& caller, const std::string& reason) const;

  BulkOutcome transfer(const std::string& from, const std::string& to, const Caller& caller,
                       const std::string& reason, const BulkRun& run) const;

  BulkOutcome disable_made_by(const std::string& key_id, const Caller& caller,
                              const std::string& reason, const BulkRun& run) const;

  // Each changes the links that the caller may see, and counts as one write. A rename fails with
  // the code tag_not_found, or with tag_conflict if `to` is in use other than by an unfinished
  // rename from `from`. `owner` narrows an admin's rename.
  std::int64_t rename_tag(const std::string& from, const std::string& to, const Caller& caller,
                          const std::optional<std::string>& owner = {},
                          const BulkRun& run = {}) const;
  void remove_tags(const std::vector<std::string>& tags, const Caller& caller) const;

  // For the service's own jobs. They check no rights and no target.
  std::size_t disable(const std::vector<LinkKey>& keys, const Attribution& attribution,
                      std::vector<Statement> before = {}) const {
    return disable_links(database_, keys, attribution, std::move(before));
  }
  std::size_t undo_disable(const std::vector<LinkKey>& keys, const std::string& disabled_by,
                           const Attribution& attribution) const {
    return restore_links(database_, keys, attribution, disabled_by);
  }

 private:
  Headers take_write(const Caller& caller) const;

  Database& database_;
  const Domains& domains_;
  const LinkPolicy& policy_;
  RateLimiter limiter_;
};

}  // namespace edgelink
