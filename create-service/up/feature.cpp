#include "create-service/runtime/feature.hpp"

namespace edgelink {

Feature up_feature() {
  return {};
}

}  // namespace edgelink
