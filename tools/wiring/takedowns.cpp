#include "create-service/api/routes/takedown_routes.hpp"
#include "create-service/cdn/backlog.hpp"
#include "create-service/takedown/purge_worker.hpp"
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
  return get<Takedowns>(database(), redis(), record_writer(), edges(), cdns(),
                        settings_.duration("purge.delay"));
}

std::vector<Route> takedown_api(Service& service) {
  std::vector<Route> routes =
      takedown_routes(service.links(), service.takedowns(), service.domains());
  add_routes(routes, fleet_routes(service.edges(), service.database()));
  return routes;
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
  jobs.push_back(purge_job(settings, database, service.domains(), service.cdns(), service.edges()));
  jobs.push_back(purge_backlog_job(settings, database, service.cdns()));
  // Out of step with the heartbeats, so that some reading closely follows one.
  jobs.push_back(
      {"edges", Duration(730), [&edges = service.edges(), &settings](const std::stop_token&) {
         edges.review(settings.duration("forget_edges_after"));
       }});
  return jobs;
}

}  // namespace edgelink
