#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "tests/harness/http.hpp"

namespace edgelink::test {

// An OpenAPI document, to hold replies against.
class ApiContract {
 public:
  explicit ApiContract(nlohmann::json document);

  // How the reply departs from the document; empty if it does not. A route that the document lacks
  // may only refuse.
  std::string violation(const Request& request, const Response& response) const;

 private:
  const nlohmann::json* operation_for(const Request& request) const;
  const nlohmann::json& resolved(const nlohmann::json& object) const;
  std::string schema_violation(const nlohmann::json& schema, const std::string& body) const;

  nlohmann::json document_;
};

}  // namespace edgelink::test
