#pragma once

#include <functional>
#include <stop_token>

#include "create-service/base/settings.hpp"

namespace edgelink {

// Calls `on_notice` when a disable, a restore or an edit has committed, until stopped. It uses a
// connection of its own, outside the pool. Notices are lost while that is down, and a pooler passes
// none on, so the caller must poll the log as well.
void listen_for_revocations(const Settings& settings, const std::function<void()>& on_notice,
                            const std::stop_token& stop);

}  // namespace edgelink
