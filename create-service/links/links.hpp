#pragma once

#include "create-service/keys/caller.hpp"
#include "create-service/links/domains.hpp"
#include "create-service/links/link_policy.hpp"
#include "create-service/store/link_list.hpp"
#include "create-service/store/link_table.hpp"

namespace edgelink {

// Finds links that exist, and changes them. A refusal is a Problem.
class Links {
 public:
  Links(Database& database, const Domains& domains, const LinkPolicy& policy)
      : database_(database), domains_(domains), policy_(policy) {}

  // `domain` is as a user typed it. A link that the caller may not see is refused as a missing one
  // is, so that nobody learns which codes others hold.
  Link get(std::string_view domain, std::string_view code, const Caller& caller) const;

  // The query's domain is as a user typed it.
  LinkPage list(LinkQuery query, const Caller& caller) const;

  std::vector<HistoryItem> history(LinkKey key) const { return link_history(database_, key); }

  // Each returns how many links it changed. Keep to some thousands at a time.
  std::size_t disable(const std::vector<LinkKey>& keys, const Attribution& attribution) const;
  std::size_t restore_unchecked(const std::vector<LinkKey>& keys,
                                const Attribution& attribution) const;

  // The same, as the last statement of the connection's transaction.
  static std::size_t change_state(Connection& connection, ChangeKind kind,
                                  const std::vector<LinkKey>& keys, const Attribution& attribution);

  // Returns the link as it now is. A target that could not be created today, such as a blocklisted
  // one, is refused: a re-check would disable it again, and nobody would be told.
  Link restore(const Link& link, const Attribution& attribution) const;

 private:
  Database& database_;
  const Domains& domains_;
  const LinkPolicy& policy_;
};

}  // namespace edgelink
