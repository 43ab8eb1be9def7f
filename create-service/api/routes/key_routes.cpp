
#include "create-service/api/routes/routes.hpp"
#include "create-service/base/json.hpp"
#include "create-service/keys/keys.hpp"

namespace edgelink {
namespace {

Response describe_caller(const Request& request) {
  request.allow_query({});
  return json_response(caller_json(request.caller));
}

}  // namespace

std::vector<Route> key_routes() {
  return {{.method = "GET", .path = "/api/me", .handler = describe_caller}};
}

}  // namespace edgelink
