#include "create-service/api/routes/takedown_routes.hpp"
#include "create-service/base/stop.hpp"
#include "tools/wiring/features.hpp"

namespace edgelink {

Cdns& Service::cdns() {
  return get<Cdns>(settings_, Domains(settings_));
}

Edges& Service::edges() {
  return get<Edges>(database(), redis());
}

RecordWriter& Service::record_writer() {
  return get<RecordWriter>(database(), redis(), settings_.duration("redis_ttl"));
}

Takedowns& Service::takedowns() {
  return get<Takedowns>(database(), redis(), record_writer(), edges(), cdns(), redis_claimant());
}

std::vector<Route> takedown_api(Service& service) {
  return takedown_routes(service.links(), service.takedowns(), service.domains());
}

std::vector<Job> takedown_jobs(Service& service) {
  const Settings& settings = service.settings();
  Database& database = service.database();
  std::vector<Job> jobs;
  jobs.push_back({.name = "redis_records",
                  .run = std::bind_front(&RecordWriter::follow_log, &service.record_writer())});
  jobs.push_back({.name = "redis_erasures",
                  .run = std::bind_front(&RecordWriter::repeat_erasures, &service.record_writer(),
                                         settings.duration("purge.repeat_delay"))});
  jobs.push_back({.name = "purge",
                  .run = [&, &takedowns = service.takedowns(),
                          &domains = service.domains()](const std::stop_token& stop) {
                    const PurgeWorkers workers = takedowns.start_purging(settings, domains);
                    while (pause_for(std::chrono::hours(1), stop)) {
                    }
                  }});
  jobs.push_back(purge_backlog_job(settings, database, service.cdns()));
  // Out of step with the heartbeats, so that some reading closely follows one.
  jobs.push_back(
      {"edges", Duration(730), [&edges = service.edges(), &settings](const std::stop_token&) {
         edges.review(settings.duration("forget_edges_after"));
       }});
  return jobs;
}

}  // namespace edgelink
