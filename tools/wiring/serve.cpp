#include <malloc.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdlib>

#include "common/text.hpp"
#include "create-service/abuse/enforcement.hpp"
#include "create-service/api/dispatcher.hpp"
#include "create-service/api/routes/routes.hpp"
#include "create-service/base/log.hpp"
#include "create-service/base/stop.hpp"
#include "create-service/clicks/click_jobs.hpp"
#include "create-service/clicks/click_journal.hpp"
#include "create-service/clicks/click_metrics.hpp"
#include "create-service/clicks/click_outbox.hpp"
#include "create-service/clicks/log_import.hpp"
#include "create-service/console/console_routes.hpp"
#include "create-service/links/link_jobs.hpp"
#include "create-service/postgres/lease.hpp"
#include "create-service/postgres/schema.hpp"
#include "tools/wiring/service.hpp"

namespace edgelink {
namespace {

std::vector<Job> link_jobs(Service& service) {
  return edgelink::link_jobs(service.settings(), service.database(), service.domains());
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
  jobs.push_back(
      {.name = "purge",
       .run = std::bind_front(&Takedowns::purge, &service.takedowns(), std::cref(settings),
                              std::cref(service.domains()), Duration(0))});
  jobs.push_back(purge_backlog_job(settings, database, service.cdns()));
  // This interval drifts against the heartbeats', so that now and then a reading follows one
  // closely.
  jobs.push_back(
      {"edges", Duration(730), [&edges = service.edges(), &settings](const std::stop_token&) {
         edges.review(settings.duration("forget_edges_after"));
       }});
  return jobs;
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

std::vector<Job> abuse_jobs(Service& service) {
  return recheck_jobs(service.settings(), service.enforcement());
}

constexpr Duration kJobsStopTimeout(1000);

// Each instance seizes a lease for each part that it runs, so that `doctor` can see it.
constexpr Duration kPartLeaseLength(10'000);

struct Part {
  std::string_view name;
  std::string_view work;
  std::vector<Job> (*jobs)(Service&);

  std::string lease() const { return "part:" + std::string(name); }
};

constexpr std::array<Part, 4> kParts{{{"api", "answers the API", link_jobs},
                                      {"purge", "purges CDNs and fills Redis", takedown_jobs},
                                      {"clicks", "counts clicks", counting_jobs},
                                      {"abuse", "checks stored links again", abuse_jobs}}};

// The usual soft limit of 1,024 is too few for `max_connections` and the backends together.
void raise_open_file_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Once a large block has been freed, glibc keeps such blocks in the heap of each thread that used
// one, and the service would stay at the sum of its threads' peaks. A fixed threshold stops that.
void return_large_blocks_to_the_system() {
  constexpr int kLargeBytes = 1 << 20;
  mallopt(M_MMAP_THRESHOLD, kLargeBytes);
  mallopt(M_TRIM_THRESHOLD, 2 * kLargeBytes);
  // A large request also leaves many small blocks, and any worker may get one. So they share heaps.
  if (std::getenv("MALLOC_ARENA_MAX") == nullptr) mallopt(M_ARENA_MAX, 2);
}

// The service may start while PostgreSQL is down. But if it answers, its schema must be current and
// its data must agree with the settings.
void check_database(Service& service) try {
  {
    Connection connection = service.database().connection();
    require_current_schema(connection);
    if (read_schema_state(connection).is_newer)
      log_warning("the schema is newer than this program, which should be upgraded");
  }
  service.link_creator().check_counter_key();
  service.blocks().refresh();
  service.domains().publish(true);
} catch (const Unavailable& error) {
  log_warning("starting without a backend", {{"error", error.what()}});
}

std::vector<Route> all_routes(Service& service, const Operations& operations) {
  std::vector<Route> routes = health_routes(service.database());
  add_routes(routes, key_routes(service.database(), service.links(), service.domains()));
  add_routes(routes, create_routes(operations.intake, service.link_creator(), service.domains()));
  add_routes(routes, link_routes(service.database(), service.links(), service.domains()));
  add_routes(routes, domain_routes(service.domain_changes()));
  add_routes(routes, takedown_routes(service.links(), service.takedowns(), service.domains()));
  add_routes(routes, stats_routes(service.links(), service.click_stats()));
  add_routes(routes, click_log_routes(service.click_stats()));
  add_routes(routes, shlink::routes(operations));
  add_routes(routes, yourls::routes(operations, service.settings().boolean("yourls_unique_urls")));
  add_routes(routes, console_routes());
  return routes;
}

std::vector<Job> jobs_of(Service& service, const std::vector<Part>& parts, bool has_api) {
  std::vector<Job> jobs;
  if (RedisClaimant* claimant = service.redis_claimant()) jobs.push_back(claimant->job());
  std::vector<Lease> leases;
  for (const Part& part : parts) {
    std::ranges::move(part.jobs(service), std::back_inserter(jobs));
    leases.emplace_back(service.database(), part.lease(), kPartLeaseLength);
  }
  jobs.push_back({"parts", kPartLeaseLength / 3, [leases](const std::stop_token&) {
                    std::ranges::for_each(leases, &Lease::seize);
                  }});
  if (!has_api) jobs.push_back(domains_job(service.domains()));
  return jobs;
}

}  // namespace

std::vector<PartStatus> part_statuses(Database& database) {
  Connection connection = database.connection();
  std::vector<PartStatus> statuses(kParts.size());
  std::ranges::transform(kParts, statuses.begin(), [&](const Part& part) {
    return PartStatus{part.name, part.work, is_lease_held(connection, part.lease())};
  });
  return statuses;
}

void serve(Service& service, const std::vector<std::string>& only) {
  std::vector<Part> parts;
  for (const Part& part : kParts) {
    if (only.empty() || std::ranges::count(only, part.name) > 0) parts.push_back(part);
  }
  const bool has_api = std::ranges::find(parts, "api", &Part::name) != parts.end();
  const std::stop_token stop = stop_on_signals();
  std::signal(SIGPIPE, SIG_IGN);
  raise_open_file_limit();
  return_large_blocks_to_the_system();
  service.check_settings();
  check_database(service);

  const Settings& settings = service.settings();
  Database& database = service.database();
  // The queue and the workers may hold the server's connections, so it must outlive them.
  HttpServer server(settings);
  CreateQueue queue(service.link_creator(), settings.duration("postgres_timeout"));
  CreateIntake intake(service.link_creator(), queue, service.rate_limits(), service.policy());
  const Operations operations{intake,   service.link_creator(),  service.links(), service.domains(),
                              database, service.domain_changes()};
  Authenticator authenticator(database, service.rate_limits());
  Dispatcher dispatcher{settings,
                        has_api ? all_routes(service, operations) : health_routes(database),
                        {shlink::kDialect, yourls::kDialect},
                        authenticator,
                        !service.policy().reputation_service().empty()};
  Jobs jobs(jobs_of(service, parts, has_api));
  server.run(std::ref(dispatcher), stop, [&] {
    log_warning("requests were still in hand after drain_timeout");
    database.interrupt();
  });
  jobs.stop(kJobsStopTimeout);
  database.interrupt();
  log_info("stopped");
}

}  // namespace edgelink
