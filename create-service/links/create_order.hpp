#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "create-service/api/request.hpp"
#include "create-service/links/idempotency.hpp"
#include "create-service/links/new_link.hpp"

namespace edgelink {

inline constexpr std::size_t kMaxBatchLinks = 1000;

// What one request asks for. It is written in one transaction, which other orders may share.
struct CreateOrder {
  std::vector<NewLink> links;
  bool is_batch = false;
  std::optional<IdempotencyKey> key;
};

// Reads {"links": [...]}. An item at fault is refused, and the rest stay pending.
std::vector<NewLink> read_batch(Service& service, const Json& body, const Caller& caller);

// Refuses the pending links whose targets have a bad reputation. May wait on the network.
void screen_targets(Service& service, CreateOrder& order);

// The answer to an order none of whose links is pending.
Response order_response(const CreateOrder& order, const Domains& domains);

// `body` is JSON text: a problem document if the status is an error.
Response create_response(int status, std::string body);

}  // namespace edgelink
