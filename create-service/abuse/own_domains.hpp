#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "create-service/base/urls/target_url.hpp"
#include "create-service/links/domains.hpp"

namespace edgelink {

// Recognises targets that lead back to this shortener. A name counts on every port. An address, or
// any spelling of loopback, counts only on its own port, since such hosts serve many things.
class OwnDomains {
 public:
  explicit OwnDomains(const std::vector<Domain>& domains);

  bool contains(const TargetParts& target) const;

 private:
  struct Own {
    std::string host;
    std::uint16_t port;
    bool is_address;
    bool is_loopback;
  };

  std::vector<Own> own_;
};

}  // namespace edgelink
