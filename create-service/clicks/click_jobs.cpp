#include "create-service/clicks/click_jobs.hpp"

#include <chrono>
#include <functional>

#include "create-service/clicks/aggregator.hpp"
#include "create-service/clicks/click_journal.hpp"
#include "create-service/clicks/click_outbox.hpp"
#include "create-service/clicks/older_clicks.hpp"
#include "create-service/clicks/retention.hpp"

namespace edgelink {

std::vector<Job> click_jobs(const Settings& settings, Database& database, Redis* redis) {
  const Duration interval = settings.duration("clicks.interval");
  std::vector<Job> jobs = kafka_jobs(settings, database);
  if (redis != nullptr) {
    jobs.push_back(click_aggregator_job(database, *redis, interval, {publishes_clicks(settings)}));
  }
  jobs.push_back(click_journal_job(database, interval));
  jobs.push_back({"older_clicks", std::chrono::minutes(1),
                  std::bind_front(group_older_clicks, std::ref(database))});
  jobs.push_back(
      {"erased_tags", interval, std::bind_front(forget_erased_tags, std::ref(database))});
  jobs.push_back({"click_retention", std::chrono::minutes(5),
                  std::bind_front(prune_clicks, std::cref(settings), std::ref(database))});
  return jobs;
}

}  // namespace edgelink
