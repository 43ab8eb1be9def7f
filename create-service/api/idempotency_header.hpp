#pragma once

#include "create-service/api/request.hpp"
#include "create-service/links/create/idempotency_keys.hpp"

namespace edgelink {

inline constexpr std::size_t kMaxIdempotencyKeyBytes = 255;

// Empty without the header. Throws a 400 Problem for a malformed one.
std::optional<IdempotencyKey> read_idempotency_key(const Request& request, const Json& body);

}  // namespace edgelink
