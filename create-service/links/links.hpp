#pragma once

#include "create-service/base/files/progress.hpp"
#include "create-service/keys/caller.hpp"
#include "create-service/links/domains/domains.hpp"
#include "create-service/links/find/link_list.hpp"
#include "create-service/links/link_edit.hpp"
#include "create-service/links/link_policy.hpp"
#include "create-service/links/link_table.hpp"

namespace edgelink {

// Finds links that exist, and changes them. A refusal is a Problem.
class Links {
 public:
  Links(Database& database, const Domains& domains, const LinkPolicy& policy)
      : database_(database), domains_(domains), policy_(policy) {}

  // `domain` and `code` are as a user typed them; the code may be a short URL. A link that the
  // caller may not see is refused as a missing one is, so that nobody learns which codes others
  // hold.
  Link get(std::string_view domain, std::string_view code, const Caller& caller) const;

  // The query's domain is as a user typed it.
  LinkPage list(LinkQuery query, const Caller& caller) const;

  std::vector<HistoryItem> history(LinkKey key) const { return link_history(database_, key); }

  // Returns the link as it now is. An edit that changes an answer travels as a takedown does. It
  // never undoes a disable. It may wait for a reputation check.
  Link edit(Link link, const LinkEdit& edit, const Caller& caller,
            const Attribution& attribution) const;

  // How far an operation on many links got. If it is not complete, the same call goes on with it.
  struct Progress {
    std::int64_t links = 0;
    bool is_complete = false;
  };

  // Gives about `limit` of one owner's links to another, with their clicks.
  Progress transfer(const std::string& from, const std::string& to, const Caller& caller,
                    const Attribution& attribution, std::int64_t limit) const;

  // Drops the link's targets, title and tags from every table, and disables it for good.
  Link erase(const Link& link, const Attribution& attribution) const;

  // Returns how many links it changed. Keep to some thousands at a time. The statements `before` go
  // first, in the same transaction.
  std::size_t disable(const std::vector<LinkKey>& keys, const Attribution& attribution,
                      std::vector<Statement> before = {}) const;

  // Disables about `limit` of the links that an API key made.
  Progress disable_made_by(const std::string& key_id, const Attribution& attribution,
                           std::int64_t limit) const;

  // Disables the link, and marks it as deleted until it is restored.
  void remove(const Link& link, const Attribution& attribution) const;

  // Restores those that are still as `disabled_by` left them, with no check, and returns how many.
  std::size_t undo_disable(const std::vector<LinkKey>& keys, const std::string& disabled_by,
                           const Attribution& attribution) const;

  // Returns the link as it now is. A target that could not be created today, such as a blocklisted
  // one, is refused: a re-check would disable it again, and nobody would be told.
  Link restore(const Link& link, const Attribution& attribution) const;

 private:
  std::size_t change_states(const std::vector<LinkKey>& keys, const StateChange& change,
                            std::vector<Statement> before = {}) const;

  Database& database_;
  const Domains& domains_;
  const LinkPolicy& policy_;
};

}  // namespace edgelink
