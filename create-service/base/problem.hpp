#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace edgelink {

using Headers = std::vector<std::pair<std::string, std::string>>;

// A refusal that its cause may read. The API sends it as an RFC 9457 document; a command prints
// what() and fails. The API answers any other exception with a bare 500.
class Problem : public std::runtime_error {
 public:
  Problem(int status, const std::string& detail, std::string field = {}, Headers headers = {})
      : std::runtime_error(detail),
        status(status),
        field(std::move(field)),
        headers(std::move(headers)) {}

  // Programs tell problems apart by a code, never by their English.
  Problem coded(std::string_view word) && {
    code = word;
    return std::move(*this);
  }

  int status;
  std::string field;
  Headers headers;
  std::string code;  // if empty, the API sends the status's name, such as "not_found"
};

// A 400. `cause` continues the sentence: bad_field("url", "is longer than 8000 bytes").
inline Problem bad_field(std::string_view field, std::string_view cause) {
  return {400, std::string(field).append(" ").append(cause), std::string(field)};
}

inline Problem forbidden(const std::string& detail, std::string field = {}) {
  return {403, detail, std::move(field)};
}

inline Problem not_found(const std::string& detail) {
  return {404, detail};
}

// What is asked is at odds with what is stored.
inline Problem conflict(const std::string& detail, std::string field = {}) {
  return {409, detail, std::move(field)};
}

// What is asked rests on a version that has since changed.
inline Problem stale_revision(const std::string& detail) {
  return {412, detail};
}

// Throws bad_field() unless `fault` is null.
inline void throw_if_fault(std::string_view field, const char* fault) {
  if (fault != nullptr) throw bad_field(field, fault);
}

inline Problem out_of_memory() {
  return {503, "the service is out of memory; try again shortly"};
}

// A backend cannot be reached, so trying again later may work. The API logs what() and answers 503
// without it, since it may name hosts.
class Unavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace edgelink
