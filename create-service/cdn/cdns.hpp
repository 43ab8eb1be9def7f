#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "create-service/base/rate.hpp"
#include "create-service/base/settings.hpp"
#include "create-service/cdn/vendor.hpp"

namespace edgelink {

class Domains;

// One thing to purge, with a cursor and a queue of its own. Each Varnish node is one.
struct Cdn {
  std::string name;
  const Vendor* vendor = nullptr;
  CdnAccount account;
  std::size_t batch = 1;
  Rate rate;
  std::vector<std::string> domains;  // as links store them; empty for all
  bool aliases = true;
  bool proof = true;
  std::string ca_file;

  // The rate limit is a token bucket: "25/5m" holds 25 tokens, and fills in 5 minutes. This is how
  // much longer it takes to fill after a call with so many tags.
  double refill_seconds(std::size_t tags) const;

  // How many of the `due` tags may go now, if the `leading` ones have this priority. Each priority
  // leaves a further quarter of the tokens to those above it. Many small calls would cost more than
  // one full one, so the answer is 0 until the whole batch fits.
  std::size_t allowed_tags(double seconds_until_full, int priority, std::size_t leading,
                           std::size_t due) const;
};

// What the settings describe. Throws BadSetting.
struct Cdns {
  Cdns(const Settings& settings, const Domains& domains);

  std::vector<Cdn> all;
};

// The declaration of [[cdn]].
Setting cdn_setting();

}  // namespace edgelink
