#pragma once

#include "create-service/cdn/cdns.hpp"

namespace edgelink {

inline std::vector<Setting> purge_settings() {
  constexpr std::int64_t kHourMs = 3'600'000;
  return {{.name = "redis_ttl",
           .type = SettingType::kDuration,
           .fallback = "24h",
           .help = "How long Redis keeps a record that the service wrote, less up to 10%.",
           .min = 1000,
           .max = 6 * 24 * kHourMs},
          {.name = "forget_edges_after",
           .type = SettingType::kDuration,
           .fallback = "1h",
           .help = "The least time that a silent edge holds proofs open. It does so for as long as "
                   "it could still redirect.",
           .min = 10'000},
          {.name = "purge.webhook", .help = "A URL to post purges to.", .secret = true},
          {.name = "purge.webhook_secret", .help = "The key that signs them.", .secret = true},
          {.name = "purge.delay",
           .type = SettingType::kDuration,
           .fallback = "300ms",
           .help = "The longest wait from a change to its first purge. It ends sooner once every "
                   "known edge reports the change.",
           .max = kHourMs},
          {.name = "purge.repeat_delay",
           .type = SettingType::kDuration,
           .fallback = "6s",
           .help = "From the first purge to the second, which covers edges that lag by up to 5 s.",
           .max = kHourMs},
          {.name = "purge.forget_aliases_after",
           .type = SettingType::kDuration,
           .fallback = "1h",
           .help = "How long a new alias may await its purge. Keep it above the edges' "
                   "`edgelink_negative_s_maxage`.",
           .min = 10'000},
          {.name = "purge.timeout",
           .type = SettingType::kDuration,
           .fallback = "10s",
           .help = "How long one call to a CDN may take.",
           .min = 100,
           .max = kHourMs},
          cdn_setting()};
}

}  // namespace edgelink
