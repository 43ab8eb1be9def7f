#pragma once

#include <functional>
#include <vector>

#include "create-service/api/router.hpp"

namespace edgelink {

std::vector<Route> create_routes();

// Carries on where `work` may call LinkPolicy::check_reputation().
void on_screening_worker(Service& service, const Reply& reply, std::function<void()> work);

}  // namespace edgelink
