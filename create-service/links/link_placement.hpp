#pragma once

#include <vector>

#include "create-service/links/new_link.hpp"
#include "create-service/links/pipelined_transaction.hpp"

namespace edgelink {

// Settles every link, all of which are pending: it is inserted, an existing one is reused, or its
// alias is taken. A generated code that is taken is drawn again. Nothing is logged or committed.
void place_links(Service& service, PipelinedTransaction& transaction, std::vector<NewLink*> links);

}  // namespace edgelink
