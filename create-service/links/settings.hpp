#pragma once

#include "create-service/base/settings.hpp"

namespace edgelink {

inline std::vector<Setting> link_settings() {
  return {
      {.name = "domains",
       .type = SettingType::kTextList,
       .help = "Base URLs of more short domains, each with a host of its own. `edgelink domains "
               "add` needs no restart."},
      {.name = "links.generator",
       .fallback = "random",
       .help = "Where generated codes come from: random draws, or a shuffled counter.",
       .choices = {"random", "counter"}},
      {.name = "links.counter_key",
       .help = "The key that shuffles the counter, of at least 16 bytes. It cannot change once "
               "used.",
       .secret = true},
      {.name = "links.alphabet",
       .fallback = "base62",
       .help = "The characters of generated codes. `unambiguous` leaves out `0 O 1 I l`.",
       .choices = {"base62", "unambiguous"}},
      {.name = "links.idempotency_ttl",
       .type = SettingType::kDuration,
       .fallback = "24h",
       .help = "How long an `Idempotency-Key` is remembered.",
       .min = 1000},
      {.name = "cleanup.interval",
       .type = SettingType::kDuration,
       .fallback = "1m",
       .help = "The pause between cleanups.",
       .min = 10},
      {.name = "cleanup.keep_expired",
       .type = SettingType::kDuration,
       .fallback = "90d",
       .help = "How long an expired link keeps its targets, so that a later expiry can revive it."},
      {.name = "cleanup.keep_log",
       .type = SettingType::kDuration,
       .fallback = "7d",
       .help = "How long the change log is kept. Keep it above every cache lifetime of the edges.",
       .min = 1000},
  };
}

}  // namespace edgelink
