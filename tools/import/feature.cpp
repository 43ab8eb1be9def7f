#include "create-service/base/feature.hpp"

#include "tools/import/commands.hpp"

namespace edgelink {

Feature import_export_feature() {
  return {.commands = {import_command(), export_command()}};
}

}  // namespace edgelink
