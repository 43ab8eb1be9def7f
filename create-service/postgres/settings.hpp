#pragma once

#include "create-service/base/settings.hpp"

namespace edgelink {

inline std::vector<Setting> store_settings() {
  return {
      {.name = "postgres",
       .fallback = "dbname=edgelink",
       .help = "The primary, as a libpq connection string or URI. With several hosts "
               "(`host=a,b`), the one that accepts writes is used. Add "
               "`sslmode=verify-full` for verified TLS.",
       .secret = true},
      {.name = "postgres_connections",
       .type = SettingType::kInteger,
       .fallback = "16",
       .help = "The most connections that one process opens. Takedowns may open 4 more.",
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
  };
}

}  // namespace edgelink
