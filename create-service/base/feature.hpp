#pragma once

#include <functional>
#include <stop_token>
#include <string_view>
#include <vector>

#include "create-service/api/router.hpp"
#include "create-service/base/metrics.hpp"
#include "create-service/base/service.hpp"
#include "create-service/base/settings.hpp"
#include "create-service/base/stop.hpp"
#include "tools/cli/command.hpp"

namespace edgelink {

// Work that `serve` repeats on a thread of its own, first at start and then `interval` after each
// run. A run may loop for as long as it likes, if it heeds the token (see pause_for). An exception
// is logged and counted, and the next run then waits at least a second.
struct Job {
  std::string_view name;
  Duration interval{1000};
  std::function<void(Service&, const std::stop_token&)> run;
};

// Lets a feature limit failed authentication. Both run on a worker, and only for a request whose
// key is not already known to be good.
struct AuthenticationGuard {
  std::function<void(Service&, const Request&)> before_lookup;  // throws a Problem to refuse
  std::function<void(Service&, const Request&)> after_failure;
};

// All that one folder adds to the program. Its openapi.json, if any, joins /openapi.json.
struct Feature {
  std::vector<Setting> settings;
  std::vector<Command> commands;
  std::vector<const Metric*> metrics;
  std::vector<Route> routes;
  std::vector<Job> jobs;
  // Builds what the settings describe, without the network, so that `serve` and `doctor` report a
  // bad one at once.
  std::function<void(Service&)> check_settings;
  // Run by `serve` before it listens. Any exception but Unavailable stops it from starting.
  std::function<void(Service&)> start;
  AuthenticationGuard guard;
};

Feature abuse_feature();
Feature api_feature();
Feature cli_feature();
Feature clicks_feature();
Feature console_feature();
Feature doctor_feature();
Feature import_export_feature();
Feature keys_feature();
Feature links_feature();
Feature purge_feature();
Feature runtime_feature();
Feature store_feature();
Feature tune_feature();
Feature up_feature();

// In the order in which help and references list them.
const std::vector<Feature>& all_features();

}  // namespace edgelink
