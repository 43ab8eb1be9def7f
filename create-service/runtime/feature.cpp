#include "create-service/runtime/feature.hpp"

namespace edgelink {

Feature runtime_feature() {
  return {};
}

}  // namespace edgelink
