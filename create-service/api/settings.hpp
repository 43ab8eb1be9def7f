#pragma once

#include "common/text.hpp"
#include "create-service/base/settings.hpp"

namespace edgelink {

// The settings of the HTTP server, and of the log.
inline std::vector<Setting> api_settings() {
  return {
      {.name = "listen",
       .fallback = "127.0.0.1:8081",
       .help = "Where the API listens. It speaks plain HTTP, so put NGINX in front for TLS."},
      {.name = "base_url",
       .fallback = "http://localhost:8080",
       .help = "What the default domain's short links start with, such as `https://s.example`."},
      {.name = "trusted_proxies",
       .type = SettingType::kTextList,
       .help = "The addresses and networks, such as `10.0.0.0/8`, whose `X-Forwarded-For` is "
               "believed."},
      {.name = "cors_origins",
       .type = SettingType::kTextList,
       .help = "The origins, such as `https://app.example`, whose pages may call the APIs from a "
               "browser."},
      {.name = "yourls_unique_urls",
       .type = SettingType::kBoolean,
       .fallback = "true",
       .help = "Whether YOURLS's API gives a URL only one keyword, as `YOURLS_UNIQUE_URLS` does."},
      {.name = "max_connections",
       .type = SettingType::kInteger,
       .fallback = "1024",
       .help = "The most API clients at once. An idle or slow one is closed to make room; if "
               "there is none, the newcomer gets 503.",
       .min = 1,
       .max = 100'000},
      {.name = "workers",
       .type = SettingType::kInteger,
       .fallback = "8",
       .help = "Threads for requests that wait on a backend. A request that waits longer than "
               "`postgres_timeout` for one gets 503.",
       .min = 1,
       .max = 256},
      {.name = "client_timeout",
       .type = SettingType::kDuration,
       .fallback = "5s",
       .help = "How long a client has to send its headers, to send its body, and to take the "
               "answer. Each 64 kB of body adds a second. A slower request gets 408.",
       .min = 100},
      {.name = "drain_timeout",
       .type = SettingType::kDuration,
       .fallback = "10s",
       .help = "How long requests in hand may take after SIGTERM."},
      {.name = "log_requests",
       .type = SettingType::kBoolean,
       .fallback = "false",
       .help = "Log a line for every request, and not only for refusals and failures."},
      {.name = "log_level",
       .fallback = "info",
       .help = "The least severe lines that are written.",
       .choices = {"debug", "info", "warning", "error"}},
      {.name = "log_format",
       .fallback = "auto",
       .help = "`auto` is `json` for `serve` when standard error is not a terminal, and "
               "`text` otherwise.",
       .choices = {"auto", "json", "text"}},
  };
}

struct ListenAddress {
  std::string host;  // a name, or an address without brackets
  std::uint16_t port = 0;
};

// The `listen` setting. Throws BadSetting.
inline ListenAddress listen_address(const Settings& settings) {
  const std::string_view text = settings.text("listen");
  const std::size_t colon = text.rfind(':');
  const auto port = parse_number<std::uint16_t>(text.substr(colon + 1));
  if (colon == std::string_view::npos || colon == 0 || !port) {
    settings.refuse("listen", "must be a host and a port, such as 127.0.0.1:8081 or [::]:8081");
  }
  return {std::string(trimmed(text.substr(0, colon), "[]")), *port};
}

}  // namespace edgelink
