#pragma once

#include <stop_token>
#include <vector>

#include "create-service/base/settings.hpp"
#include "create-service/base/time.hpp"

namespace edgelink {

class Service;

std::vector<Setting> click_retention_settings();

// The start of the oldest minute, and of the oldest day, that is kept.
Time oldest_click_minute(const Settings& settings, Time now);
Time oldest_click_day(const Settings& settings, Time now);

// Deletes older minutes and days, and the ids of batches that can no longer be resent. A minute's
// clicks were added to its day and its link's total when it was written, so those keep them.
void prune_clicks(Service& service, const std::stop_token& stop);

}  // namespace edgelink
