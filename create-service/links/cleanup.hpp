#pragma once

#include <stop_token>

namespace edgelink {

class Service;

// Drops expired links' targets, lapsed idempotency keys and the oldest part of the change log, in
// short transactions, until none is left. Several instances may run it at once.
void clean_up(Service& service, const std::stop_token& stop);

// Logs a tick at once, and then whenever the log has been idle for a minute, until stopped.
void keep_log_ticking(Service& service, const std::stop_token& stop);

}  // namespace edgelink
