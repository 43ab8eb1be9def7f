#include "create-service/runtime/feature.hpp"

namespace edgelink {

Feature doctor_feature() {
  return {};
}

}  // namespace edgelink
