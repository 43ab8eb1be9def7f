#pragma once

#include "create-service/store/redis.hpp"

namespace edgelink {

class Service;

// The client that every feature shares, or null if the `redis` setting is empty. Throws BadSetting.
Redis* configured_redis(Service& service);

}  // namespace edgelink
