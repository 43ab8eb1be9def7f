#pragma once

#include <optional>
#include <string>
#include <vector>

#include "create-service/api/request.hpp"
#include "create-service/base/settings.hpp"

namespace edgelink {

// The `cors_origins` setting: the sites whose pages a browser lets call the APIs.
class Cors {
 public:
  // Throws BadSetting.
  explicit Cors(const Settings& settings);

  // The answer, if this is a browser asking on behalf of a listed origin.
  std::optional<Response> preflight(const Request& request) const;

  void add_headers(const Request& request, Response& response) const;

 private:
  bool allows(const Request& request) const;

  std::vector<std::string> origins_;
};

}  // namespace edgelink
