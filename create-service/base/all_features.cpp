#include "create-service/base/feature.hpp"

namespace edgelink {

const std::vector<Feature>& all_features() {
  static const std::vector<Feature> features{
      up_feature(),     store_feature(),  api_feature(),           runtime_feature(),
      keys_feature(),   links_feature(),  import_export_feature(), abuse_feature(),
      purge_feature(),  clicks_feature(), console_feature(),       tune_feature(),
      doctor_feature(), cli_feature(),
  };
  return features;
}

}  // namespace edgelink
