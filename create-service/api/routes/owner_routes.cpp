#include "create-service/api/routes/link_routes.hpp"
#include "create-service/base/json.hpp"
#include "create-service/links/find/link_owners.hpp"

namespace edgelink {
namespace {

constexpr std::int64_t kDefaultPageOwners = 100;
constexpr std::int64_t kMaxPageOwners = 1000;

Response answer_owners(Database& database, const Request& request) {
  request.allow_query({"limit", "cursor"});
  const std::int64_t limit =
      request.query_integer("limit", 1, kMaxPageOwners).value_or(kDefaultPageOwners);
  const std::vector<std::string> owners = link_owners(
      database, request.caller.domains, request.query_text("cursor").value_or(""), limit);
  return json_response(
      {{"owners", owners},
       {"next_cursor", std::ssize(owners) == limit ? Json(owners.back()) : Json()}});
}

}  // namespace

std::vector<Route> owner_routes(Database& database) {
  return {{.method = "GET",
           .path = "/api/owners",
           .access = Access::kAdmin,
           .handler = handler_of(answer_owners, database)}};
}

}  // namespace edgelink
