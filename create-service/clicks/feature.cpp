#include "create-service/runtime/feature.hpp"

namespace edgelink {

Feature clicks_feature() {
  return {};
}

}  // namespace edgelink
