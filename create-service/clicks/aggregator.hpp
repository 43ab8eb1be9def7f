#pragma once

#include "create-service/base/jobs.hpp"
#include "create-service/clicks/counting.hpp"
#include "create-service/postgres/postgres.hpp"
#include "create-service/redis/redis.hpp"

namespace edgelink {

// The job that takes in the edges' clicks and counts them. Any number of instances may run it: one
// takes in each round, and whichever are free count its shards.
Job click_aggregator_job(Database& database, Redis& redis, Duration interval,
                         ClickCounting counting);

}  // namespace edgelink
