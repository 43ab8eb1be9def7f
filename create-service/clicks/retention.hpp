#pragma once

#include <stop_token>

#include "create-service/base/settings.hpp"
#include "create-service/base/time.hpp"

namespace edgelink {

class Database;

// The start of the oldest minute, and of the oldest day, that is kept.
Time oldest_click_minute(const Settings& settings, Time now);
Time oldest_click_day(const Settings& settings, Time now);

// Deletes older minutes and days, and the ids of batches that can no longer be resent. A minute's
// clicks were added to its day and its link's total when it was written, so those keep them.
void prune_clicks(const Settings& settings, Database& database, const std::stop_token& stop);

}  // namespace edgelink
