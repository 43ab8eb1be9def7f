#include "create-service/runtime/feature.hpp"

namespace edgelink {

Feature keys_feature() {
  return {};
}

}  // namespace edgelink
