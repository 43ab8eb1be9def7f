#include "create-service/api/serve.hpp"

#include <sys/resource.h>

#include <csignal>

#include "create-service/api/dispatcher.hpp"
#include "create-service/api/http/http_server.hpp"
#include "create-service/base/feature.hpp"
#include "create-service/base/jobs.hpp"
#include "create-service/base/log.hpp"
#include "create-service/store/postgres.hpp"

namespace edgelink {
namespace {

constexpr Duration kPatienceWithJobs(1000);

// The usual soft limit of 1,024 is too few for `max_connections` and the backends together.
void raise_open_file_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

void start_features(Service& service) {
  for (const Feature& feature : all_features()) {
    if (feature.check_settings) feature.check_settings(service);
  }
  for (const Feature& feature : all_features()) {
    try {
      if (feature.start) feature.start(service);
    } catch (const Unavailable& error) {
      log_warning("starting without a backend", {{"error", error.what()}});
    }
  }
}

}  // namespace

int run_serve(Service& service, const Arguments& /*arguments*/) {
  const std::stop_token stop = stop_on_signals();
  std::signal(SIGPIPE, SIG_IGN);
  raise_open_file_limit();
  // Built first so that it is destroyed last: other shared objects may hold its connections.
  struct Server : HttpServer {
    explicit Server(Service& service) : HttpServer(service.settings()) {}
  };
  auto& server = service.get<Server>();
  start_features(service);

  auto& database = service.get<Database>();
  Dispatcher dispatcher(service);
  Jobs jobs(service);
  server.run(dispatcher, stop, [&] {
    log_warning("requests were still in hand after drain_timeout");
    database.interrupt();
  });
  jobs.stop(kPatienceWithJobs);
  database.interrupt();
  log_info("stopped");
  return 0;
}

}  // namespace edgelink
