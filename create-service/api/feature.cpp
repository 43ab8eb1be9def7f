#include "create-service/runtime/feature.hpp"

namespace edgelink {

Feature api_feature() {
  return {};
}

}  // namespace edgelink
