#pragma once

#include <cstddef>
#include <span>
#include <stop_token>

#include "common/link_key.hpp"

namespace edgelink {

class Service;

// Reads these links' records and writes them to Redis, with a lifetime. Returns how many exist; 0
// without Redis. Takes any number of keys. Throws Unavailable or RedisError.
std::size_t write_records(Service& service, std::span<const LinkKey> keys);

// Follows the change log until stopped, writing the record of each link that is new or changed.
void write_changed_records(Service& service, const std::stop_token& stop);

}  // namespace edgelink
