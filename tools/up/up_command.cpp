#include "tools/up/up_command.hpp"

#include "tools/up/up.hpp"

namespace edgelink {

Command up_command() {
  return {
      .name = "up",
      .summary = "Run a private PostgreSQL, Redis, NGINX and service, until interrupted.",
      .details =
          "All listen on loopback only, and the system's own servers are left alone. The "
          "directory keeps the data, each server's log, an admin key in `api-key`, and "
          "`edgelink.toml`, which points other commands at this instance. Settings are "
          "passed on to the service, and those from --config to that file, except "
          "`postgres`, `redis`, `listen` and `base_url`. "
          "Further domains, such as `http://go.localhost:8080`, may be added at any time. They "
          "share the edge's port "
          "and are told apart by their hosts. If one server ends, the others are stopped "
          "and the status is 1.",
      .options = {{.name = "--dir",
                   .value = "DIR",
                   .help = "Where everything is kept.",
                   .fallback = ".edgelink"},
                  {.name = "--edge-port",
                   .value = "PORT",
                   .help = "The port of short links.",
                   .fallback = "8080"},
                  {.name = "--api-port",
                   .value = "PORT",
                   .help = "The port of the API and the console.",
                   .fallback = "8081"}},
      .run = run_up,
  };
}

}  // namespace edgelink
