#include <fmt/format.h>

#include "create-service/api/routes/link_routes.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/json_fields.hpp"
#include "create-service/links/link_json.hpp"

namespace edgelink {
namespace {

Response answer_link(const Links& links, const Domains& domains, const Request& request) {
  request.allow_query({"domain"});
  return link_response(requested_link(links, request), domains);
}

Response answer_disable(const Links& links, const Request& request) {
  const Attribution attribution = attribution_of(request);
  links.disable({requested_link(links, request).key()}, attribution);
  return {.status = 204};
}

void answer_restore(const Links& links, const Domains& domains, const Request& request,
                    const Reply& reply) {
  reply.on_screening_worker([&links, &domains, &request, reply] {
    const Attribution attribution = attribution_of(request);
    reply.send(link_response(links.restore(requested_link(links, request), attribution), domains));
  });
}

Response answer_history(const Links& links, const Request& request) {
  request.allow_query({"domain"});
  return json_response(
      {{"history", history_json(links.history(requested_link(links, request).key()))}});
}

Response answer_list(const Links& links, const Domains& domains, const Request& request) {
  request.allow_query({"owner", "state", "host", "domain", "tag", "q", "created_after",
                       "created_before", "limit", "cursor", "key", "order"});
  const std::string_view order = request.query("order").value_or("owner");
  if (order != "owner" && order != "newest") throw bad_field("order", "must be owner or newest");
  // A key's links may have been handed over, and an admin who asks for them wants them all.
  const bool is_for_all = request.caller.admin && request.query("key");
  const LinkQuery query{
      .owner = request.query_text("owner").value_or(is_for_all ? std::string(kEveryOwner)
                                                               : request.caller.owner),
      .state = request.query_text("state"),
      .host = request.query_text("host"),
      .domain = request.query_text("domain"),
      .tag = request.query_text("tag"),
      .text = request.query_text("q"),
      .created_after = request.query_time("created_after"),
      .created_before = request.query_time("created_before"),
      .limit = request.query_integer("limit", 1, kMaxPageLinks).value_or(kDefaultPageLinks),
      .cursor = request.query_text("cursor").value_or(""),
      .key_id = request.query_text("key"),
      .newest_first = order == "newest"};
  return json_response(page_json(links.list(query, request.caller), domains));
}

}  // namespace

Link requested_link(const Links& links, const Request& request) {
  return links.get(request.query("domain").value_or(""), request.parameter("code"), request.caller);
}

std::vector<Route> link_routes(const Links& links, const Domains& domains) {
  return {
      {.method = "GET", .path = "/api/links", .handler = handler_of(answer_list, links, domains)},
      {.method = "GET",
       .path = "/api/links/{code}",
       .handler = handler_of(answer_link, links, domains)},
      {.method = "DELETE",
       .path = "/api/links/{code}",
       .lane = Lane::kTakedown,
       .handler = handler_of(answer_disable, links)},
      {.method = "POST",
       .path = "/api/links/{code}/restore",
       .access = Access::kAdmin,
       .scope = Scope::kDisable,
       .async_handler = handler_of(answer_restore, links, domains)},
      {.method = "GET",
       .path = "/api/links/{code}/history",
       .lane = Lane::kBulk,
       .handler = handler_of(answer_history, links)}};
}

// The reason may be in the query as well as the body, because some clients send no body on DELETE.
Attribution attribution_of(const Request& request) {
  request.allow_query({"domain", "reason"});
  const auto in_query = request.query("reason");
  Attribution attribution{request.caller.owner, std::string(in_query.value_or(""))};
  if (request.body.empty()) return attribution;
  const Json body = parse_json(request.body);
  if (const auto in_body = JsonFields(body, {"reason"}).text("reason")) {
    if (in_query) throw bad_field("reason", "is in both the query and the body");
    attribution.reason = *in_body;
  }
  return attribution;
}

Response link_response(const Link& link, const Domains& domains) {
  Response response = json_response(link_json(link, domains));
  response.headers.emplace_back("ETag", fmt::format("\"{}\"", link.revision));
  return response;
}

}  // namespace edgelink
