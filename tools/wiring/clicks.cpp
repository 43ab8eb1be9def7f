#include "create-service/api/routes/stats_routes.hpp"
#include "create-service/clicks/click_jobs.hpp"
#include "create-service/clicks/click_journal.hpp"
#include "create-service/clicks/click_metrics.hpp"
#include "create-service/clicks/click_outbox.hpp"
#include "create-service/clicks/log_import.hpp"
#include "tools/wiring/features.hpp"

namespace edgelink {

ClickStats& Service::click_stats() {
  return get<ClickStats>(settings_, database(), domains());
}

std::vector<Route> click_api(Service& service) {
  std::vector<Route> routes = stats_routes(service.links(), service.click_stats());
  add_routes(routes, click_log_routes(service.click_stats()));
  return routes;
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
  jobs.push_back(
      {"cdn_log_silence", interval * 15, [&database](const std::stop_token&) {
         const std::vector<LogSender> senders = log_senders(database);
         cdn_log_silence.set(
             senders.empty() ? 0 : std::chrono::duration<double>(senders[0].silence).count());
       }});
  return jobs;
}

}  // namespace edgelink
