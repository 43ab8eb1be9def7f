#include "create-service/runtime/feature.hpp"

namespace edgelink {

Feature console_feature() {
  return {};
}

}  // namespace edgelink
