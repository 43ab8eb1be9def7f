#pragma once

#include "create-service/links/link_table.hpp"

namespace edgelink {

// What an edit adds to the link's history.
struct EditRecord {
  std::string_view event;  // "edit" or "transfer"
  Attribution attribution;
  std::string changes;          // as in HistoryItem
  bool changes_answer = false;  // then edges and CDNs are told, as they are of a takedown
};

// Stores the editable fields of `edited`, and returns the link as it then is. Returns nothing, and
// changes nothing, if the stored link no longer has edited.revision. A new owner gets the clicks.
std::optional<Link> update_link(Database& database, const Link& edited, const EditRecord& record);

// Gives up to `limit` of one owner's links to another, with their clicks, and returns how many.
// With `domains`, only the links of those.
std::int64_t transfer_links(Database& database, const std::string& from, const std::string& to,
                            const std::optional<std::vector<std::string>>& domains,
                            const Attribution& attribution, std::int64_t limit);

// Disables the link for good, and drops its targets, title and tags from its row and its history.
// Returns whether it had not been erased before.
bool erase_link(Database& database, LinkKey key, const Attribution& attribution);

// Everybody who has owned the link.
std::vector<std::string> owners_of_link(Database& database, LinkKey key);

}  // namespace edgelink
