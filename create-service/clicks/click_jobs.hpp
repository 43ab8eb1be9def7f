#pragma once

#include <vector>

#include "create-service/base/jobs.hpp"
#include "create-service/base/settings.hpp"
#include "create-service/postgres/postgres.hpp"
#include "create-service/redis/redis.hpp"

namespace edgelink {

// Everything that `serve` does with clicks. `redis` may be null. Throws BadSetting.
std::vector<Job> click_jobs(const Settings& settings, Database& database, Redis* redis);

}  // namespace edgelink
