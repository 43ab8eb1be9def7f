#include "create-service/runtime/feature.hpp"

#include "create-service/import-export/commands.hpp"

namespace edgelink {

Feature import_export_feature() {
  return {.commands = {import_command(), export_command()}};
}

}  // namespace edgelink
