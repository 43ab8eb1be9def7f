#include "create-service/api/dialect.hpp"

#include "common/text.hpp"
#include "create-service/base/json.hpp"

namespace edgelink {
namespace {

std::string_view bearer_key(const Request& request) {
  std::string_view credentials = request.header("authorization").value_or("");
  return ascii_lower(take_until(credentials, ' ')) == "bearer" ? trimmed(credentials) : "";
}

Response problem_document(const Request& /*request*/, const Problem& problem) {
  return {problem.status, "application/problem+json", json_text(problem_json(problem))};
}

}  // namespace

constexpr Dialect kOwnDialect{.key_of = bearer_key, .refusal = problem_document};

}  // namespace edgelink
