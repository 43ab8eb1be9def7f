#include "create-service/base/feature.hpp"

#include <iostream>

#include "common/redis_address.hpp"
#include "common/text.hpp"
#include "create-service/base/log.hpp"
#include "create-service/store/postgres_pool.hpp"
#include "create-service/store/schema.hpp"

namespace edgelink {
namespace {

int run_migrate(Service& service, const Arguments& arguments) {
  constexpr std::size_t kMaxRoleBytes = 63;
  const std::string& role = arguments.text("--edge-role");
  const bool has_password = arguments.has("--edge-password-file");
  if ((has_password || arguments.has("--edge-role")) &&
      (role.empty() || role.size() > kMaxRoleBytes)) {
    throw UsageError("--edge-role must name the role, in 1 to 63 bytes");
  }
  const std::string password =
      has_password ? read_secret_file(arguments.text("--edge-password-file")) : "";

  Connection connection = service.get<Database>().connection();
  for (const Migration& migration : migrate(connection)) {
    std::cout << "Applied " << migration.name << '\n';
  }
  std::cout << "The schema is up to date.\n";
  if (!role.empty()) {
    try {
      grant_edge_role(connection, role, password);
    } catch (const SqlError& error) {
      if (error.state != "42501") throw;  // insufficient privilege
      throw std::runtime_error(std::string(error.what()) +
                               "; have a superuser run `createuser --pwprompt` for it, then repeat "
                               "this without --edge-password-file");
    }
    std::cout << "Role " << printable(role) << " can read what edges need.\n";
  }
  return 0;
}

void check_store_settings(Service& service) {
  service.get<Database>();
  const Settings& settings = service.settings();
  try {
    if (!settings.text("redis").empty()) parse_redis_address(settings.text("redis"));
  } catch (const std::invalid_argument& error) {
    settings.refuse("redis", std::string("is not a Redis URL: ") + error.what());
  }
}

void check_schema_at_start(Service& service) {
  Connection connection = service.get<Database>().connection();
  require_current_schema(connection);
  if (read_schema_state(connection).is_newer) {
    log_warning("the schema is newer than this program, which should be upgraded");
  }
}

}  // namespace

Feature store_feature() {
  return {
      .settings =
          {
              {.name = "postgres",
               .fallback = "dbname=edgelink",
               .help = "The primary, as a libpq connection string or URI. With several hosts "
                       "(`host=a,b`), the one that accepts writes is used. Add "
                       "`sslmode=verify-full` for verified TLS.",
               .secret = true},
              {.name = "postgres_connections",
               .type = SettingType::kInteger,
               .fallback = "16",
               .help = "The most connections that one process opens.",
               .min = 2,
               .max = 1000},
              {.name = "postgres_timeout",
               .type = SettingType::kDuration,
               .fallback = "5s",
               .help = "How long PostgreSQL may stay silent before a request gets 503. Connecting "
                       "takes up to 2 s for each host, unless `postgres` sets `connect_timeout`.",
               .min = 100},
              {.name = "redis",
               .help = "Redis, as a URL of the form that `edgelink_redis` takes. Without it there "
                       "are no clicks or heartbeats, and rate limits hold per instance.",
               .secret = true},
          },
      .commands = {{
          .name = "migrate",
          .summary = "Create or upgrade the database's schema.",
          .details = "All pending migrations are applied in one transaction. It is safe to repeat "
                     "and to run twice at once, and refuses a schema from a later release.",
          .options = {{.name = "--edge-role",
                       .value = "NAME",
                       .help = "Also create this role, unless it exists, and let it read only "
                               "what edges need."},
                      {.name = "--edge-password-file",
                       .value = "FILE",
                       .help = "Set that role's password to this file's contents."}},
          .run = run_migrate,
      }},
      .metrics = {&postgres_failures, &postgres_in_use},
      .check_settings = check_store_settings,
      .start = check_schema_at_start,
  };
}

}  // namespace edgelink
