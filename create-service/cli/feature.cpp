#include "create-service/runtime/feature.hpp"

namespace edgelink {

Feature cli_feature() {
  return {};
}

}  // namespace edgelink
