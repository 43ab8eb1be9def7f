#include "create-service/runtime/feature.hpp"

namespace edgelink {

Feature tune_feature() {
  return {};
}

}  // namespace edgelink
