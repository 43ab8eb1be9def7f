#include "create-service/runtime/feature.hpp"

namespace edgelink {

Feature abuse_feature() {
  return {};
}

}  // namespace edgelink
