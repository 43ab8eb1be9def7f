#include "create-service/base/feature.hpp"

#include "create-service/base/jobs.hpp"

namespace edgelink {

Feature runtime_feature() {
  return {
      .settings =
          {
              {.name = "log_level",
               .fallback = "info",
               .help = "The least severe lines that are written.",
               .choices = {"debug", "info", "warning", "error"}},
              {.name = "log_format",
               .fallback = "auto",
               .help = "`auto` is `json` for `serve` when standard error is not a terminal, and "
                       "`text` otherwise.",
               .choices = {"auto", "json", "text"}},
          },
      .metrics = {&job_failures},
  };
}

}  // namespace edgelink
