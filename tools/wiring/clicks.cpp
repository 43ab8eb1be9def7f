#include "create-service/api/routes/stats_routes.hpp"
#include "create-service/clicks/click_intake.hpp"
#include "create-service/clicks/click_journal.hpp"
#include "create-service/clicks/click_outbox.hpp"
#include "create-service/clicks/link_follower.hpp"
#include "create-service/clicks/retention.hpp"
#include "tools/wiring/features.hpp"

namespace edgelink {

ClickStats& Service::click_stats() {
  return get<ClickStats>(settings_, database(), domains());
}

std::vector<Route> click_api(Service& service) {
  return stats_routes(service.links(), service.click_stats());
}

std::vector<Job> counting_jobs(Service& service) {
  const Settings& settings = service.settings();
  Database& database = service.database();
  const Duration interval = std::min(settings.duration("clicks.interval"), Duration(1000));
  std::vector<Job> jobs = kafka_jobs(settings, database);
  if (service.redis() != nullptr)
    jobs.push_back(click_intake_job(settings, database, *service.redis()));
  jobs.push_back(
      {"click_journal", interval, std::bind_front(merge_due_buckets, std::ref(database))});
  jobs.push_back(
      {"link_events", interval, std::bind_front(follow_link_events, std::ref(database))});
  jobs.push_back({"click_retention", std::chrono::minutes(5),
                  std::bind_front(prune_clicks, std::cref(settings), std::ref(database))});
  return jobs;
}

}  // namespace edgelink
