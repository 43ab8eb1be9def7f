#pragma once

#include <stop_token>

#include "create-service/base/settings.hpp"

namespace edgelink {

class Service;

Setting click_interval_setting();

// Counts the batches in the click stream if a round is due, and then waits for the next to be.
// Any number of instances may call it.
void aggregate_clicks(Service& service, const std::stop_token& stop);

}  // namespace edgelink
