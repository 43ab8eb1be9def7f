#pragma once

#include <vector>

#include "create-service/links/new_link.hpp"
#include "create-service/links/pipelined_transaction.hpp"

namespace edgelink {

// Settles every link, all of which are pending: it is inserted, an existing one is reused, or its
// alias is taken. A generated code that is taken is drawn again. Nothing is logged or committed.
void place_links(Service& service, PipelinedTransaction& transaction, std::vector<NewLink*> links);

// The same without a round trip, if there are few links and all their codes are generated; if not,
// returns false. A code that is taken after all makes the commit fail with a unique violation.
bool place_links_hopefully(Service& service, PipelinedTransaction& transaction,
                           const std::vector<NewLink*>& links);

}  // namespace edgelink
