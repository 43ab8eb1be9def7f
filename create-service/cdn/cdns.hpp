#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "create-service/base/rate.hpp"
#include "create-service/base/settings.hpp"
#include "create-service/cdn/purger.hpp"

namespace edgelink {

class Domains;

// One thing to purge, with a cursor and a queue of its own. Each Varnish node is one.
struct Cdn {
  std::string name;
  std::string kind;
  std::shared_ptr<const Purger> purger;
  std::size_t batch = 1;
  Rate rate;
  bool rate_counts_calls = false;    // else tags
  std::vector<std::string> domains;  // keys; empty for all
  bool aliases = true;
  std::string ca_file;
  std::vector<std::string> secrets;  // to keep out of messages
};

// What the settings describe. Throws BadSetting.
struct Cdns {
  Cdns(const Settings& settings, const Domains& domains);

  std::vector<Cdn> all;
};

// The declaration of [[cdn]].
Setting cdn_setting();

}  // namespace edgelink
