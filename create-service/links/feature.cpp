#include "create-service/runtime/feature.hpp"

namespace edgelink {

Feature links_feature() {
  return {};
}

}  // namespace edgelink
