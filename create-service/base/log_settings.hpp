#pragma once

#include "create-service/base/settings.hpp"

namespace edgelink {

inline std::vector<Setting> log_settings() {
  return {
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

}  // namespace edgelink
