#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "create-service/base/json_fwd.hpp"
#include "create-service/base/problem.hpp"
#include "create-service/base/time.hpp"
#include "create-service/keys/caller.hpp"

namespace edgelink {

std::optional<std::string_view> value_named(const Headers& pairs, std::string_view name);

// Path and query values are percent-decoded, valid UTF-8 and free of NUL. None is given twice.
struct Request {
  std::string id;
  std::string method;
  std::string path;  // as sent, without the query
  Headers path_parameters;
  Headers query_parameters;
  Headers headers;  // names in lower case
  std::string body;
  std::string client_address;  // the peer's, or what a trusted proxy forwarded
  Caller caller;               // empty on a public route

  // What "{name}" in the route's path matched.
  std::string parameter(std::string_view name) const {
    return std::string(value_named(path_parameters, name).value());
  }
  std::optional<std::string_view> header(std::string_view name) const {
    return value_named(headers, name);
  }
  std::optional<std::string_view> query(std::string_view name) const {
    return value_named(query_parameters, name);
  }

  // A bad value is a 400 Problem.
  std::optional<std::int64_t> query_integer(std::string_view name, std::int64_t min,
                                            std::int64_t max) const;
  std::optional<std::string> query_text(std::string_view name) const {
    return std::optional<std::string>(query(name));
  }
  std::optional<Time> query_time(std::string_view name) const;

  // Throws a 400 Problem if the query has any other parameter.
  void allow_query(std::initializer_list<std::string_view> names) const;
};

// Percent-decodes a value. Throws a 400 Problem unless it is then UTF-8 without a NUL.
std::string decoded_text(std::string_view name, std::string_view encoded);

// The fields of "a=1&b=2", checked likewise. Only a name that ends in "[]", which is PHP's way to
// send a list, may be given twice.
Headers query_fields(std::string_view query);

// The same for a body that is URL-encoded or multipart. A body of another type has no fields.
Headers form_fields(const Request& request);

// The server adds X-Request-Id, nosniff and, unless it has a Cache-Control, "private, no-store".
struct Response {
  int status = 200;
  std::string content_type;
  std::string body;
  Headers headers;
};

std::string_view reason_phrase(int status);

Response json_response(const Json& body, int status = 200);

// The RFC 9457 document: type, title, status, code, detail and, if one is at fault, field.
Json problem_json(const Problem& problem);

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
