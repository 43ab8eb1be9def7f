#pragma once

#include <stop_token>

#include "create-service/base/time.hpp"

namespace edgelink {

// Sleeps, but wakes as soon as a stop is requested. Returns false if one was.
bool pause_for(Duration duration, const std::stop_token& stop);

// From the first call on, SIGINT and SIGTERM request this stop and no longer end the program.
std::stop_token stop_on_signals();

}  // namespace edgelink
