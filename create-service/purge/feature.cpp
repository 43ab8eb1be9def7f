#include "create-service/runtime/feature.hpp"

namespace edgelink {

Feature purge_feature() {
  return {};
}

}  // namespace edgelink
