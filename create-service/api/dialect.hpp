#pragma once

#include <string_view>

#include "create-service/api/request.hpp"

namespace edgelink {

// What differs between our API and those of other shorteners, apart from their routes.
struct Dialect {
  std::string_view path_prefix;

  // The API key that the request bears; empty if there is none.
  std::string_view (*key_of)(const Request&);

  Response (*refusal)(const Request&, const Problem&);

  // A form in the body counts as more query parameters, and may hold the key.
  bool takes_forms = false;
};

// Bearer keys and RFC 9457 documents, for every path that no other dialect claims.
extern const Dialect kOwnDialect;

}  // namespace edgelink
