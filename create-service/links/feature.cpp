#include "create-service/runtime/feature.hpp"

namespace edgelink {

Feature links_feature() {
  return {.settings = {{.name = "domains",
                        .type = SettingType::kTextList,
                        .help = "Base URLs of the short domains besides the default one."}}};
}

}  // namespace edgelink
