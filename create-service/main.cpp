#include "create-service/runtime/feature.hpp"

int main() {
  return edgelink::all_features().empty() ? 1 : 0;
}
