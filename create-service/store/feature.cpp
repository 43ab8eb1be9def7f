#include "create-service/runtime/feature.hpp"

namespace edgelink {

Feature store_feature() {
  return {};
}

}  // namespace edgelink
