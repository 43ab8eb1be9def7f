#pragma once

#include <vector>

#include "create-service/links/create_order.hpp"

namespace edgelink {

// Writes the orders in one transaction, and returns their answers once it has committed. Plain
// creates take one round trip; aliases, idempotency keys and reuse add one each.
//
// A statement that waits longer than `lock_timeout` for a code or a key is a SqlError. After any
// SqlError nothing was written, and the orders may be tried again.
std::vector<Response> write_orders(Service& service, std::vector<CreateOrder> orders,
                                   Duration lock_timeout);

// The same for one order, which waits as long as it may, and is tried again after a deadlock.
Response write_order(Service& service, const CreateOrder& order);

}  // namespace edgelink
