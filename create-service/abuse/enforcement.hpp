#pragma once

#include <cstddef>
#include <optional>
#include <stop_token>
#include <string_view>
#include <vector>

#include "create-service/abuse/blocks.hpp"
#include "create-service/abuse/stored_links.hpp"
#include "create-service/links/link_store.hpp"

namespace edgelink {

// Why an existing link must not be live.
struct Offence {
  std::string_view kind;  // as in edgelink_refusals_total
  Attribution attribution;
};

// By this process's blocklists and blocks.
std::optional<Offence> listed_offence(Service& service, const StoredLink& link);

// Disables the links that are listed or blocked.
void disable_listed(Service& service, const std::vector<StoredLink>& links);

// The same, and then those that Web Risk names. False if Web Risk could not be asked.
bool disable_listed_or_reported(Service& service, const std::vector<StoredLink>& links);

void for_links_under(Service& service, const Block& block, const OnLinkPage& on_page);

// Disables the block's links and says how many. It gives up if the block is lifted meanwhile.
std::size_t sweep_block(Service& service, const Block& block, const std::stop_token& stop = {});

}  // namespace edgelink
