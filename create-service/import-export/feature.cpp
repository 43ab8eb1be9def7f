#include "create-service/runtime/feature.hpp"

namespace edgelink {

Feature import_export_feature() {
  return {};
}

}  // namespace edgelink
