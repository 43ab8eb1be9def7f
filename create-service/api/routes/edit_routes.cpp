#include "common/text.hpp"
#include "create-service/api/routes/link_routes.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/json_fields.hpp"
#include "create-service/links/rules.hpp"

namespace edgelink {
namespace {

// The revisions that If-Match lists; unset for "*" or no header. A proxy that compresses replies
// marks their tags as weak, and the revision in such a tag is as good.
std::optional<std::vector<std::int64_t>> wanted_revisions(const Request& request) {
  std::string_view tags = trimmed(request.header("if-match").value_or("*"));
  if (tags == "*") return std::nullopt;
  std::vector<std::int64_t> revisions;
  while (!tags.empty()) {
    if (const auto revision = parse_number<std::int64_t>(trimmed(take_until(tags, ','), " \tW/\"")))
      revisions.push_back(*revision);
  }
  return revisions;
}

// A field that is absent stays as it is, and null clears one.
LinkEdit edit_in(const Request& request) {
  const Json body = parse_json(request.body);
  const JsonFields fields(
      body, {"url", "starts_at", "expires_at", "status", "cdn_ttl", "forward_query", "query_merge",
             "rules", "title", "tags", "owner", "expired_url", "forward_path"});
  for (const char* name : {"url", "owner"}) {
    if (fields.has(name) && fields.json(name).is_null()) throw bad_field(name, "cannot be cleared");
  }
  LinkEdit edit{.url = fields.text("url"),
                .owner = fields.text("owner"),
                .if_revision = wanted_revisions(request)};
  if (fields.has("starts_at")) edit.starts_at.emplace(fields.time("starts_at"));
  if (fields.has("expires_at")) edit.expires_at.emplace(fields.time("expires_at"));
  if (fields.has("status")) edit.status.emplace(fields.integer("status"));
  if (fields.has("cdn_ttl")) edit.cdn_ttl.emplace(fields.integer("cdn_ttl"));
  if (fields.has("forward_query"))
    edit.forward_query = fields.boolean("forward_query").value_or(false);
  if (fields.has("query_merge"))
    edit.replace_query = replaces_query(fields.text("query_merge").value_or("append"));
  if (fields.has("rules")) edit.rules = rules_from_json(fields.json("rules"));
  if (fields.has("title")) edit.title.emplace(fields.text("title"));
  if (fields.has("tags")) edit.tags = fields.text_list("tags").value_or(std::vector<std::string>());
  if (fields.has("expired_url")) edit.expired_url.emplace(fields.text("expired_url"));
  if (fields.has("forward_path"))
    edit.forward_path = fields.boolean("forward_path").value_or(false);
  return edit;
}

void answer_edit(const Links& links, RateLimits& limits, const Domains& domains,
                 const Request& request, const Reply& reply) {
  reply.on_screening_worker([&links, &limits, &domains, &request, reply] {
    request.allow_query({"domain", "reason"});
    const LinkEdit edit = edit_in(request);
    const Link link = requested_link(links, request);
    const Headers rate_headers = limits.take_creates(request.caller, request.client_address, 1);
    const Attribution attribution{request.caller.owner, request.query_text("reason").value_or("")};
    Response response = link_response(links.edit(link, edit, request.caller, attribution), domains);
    response.headers.insert(response.headers.end(), rate_headers.begin(), rate_headers.end());
    reply.send(std::move(response));
  });
}

Response answer_erase(const Links& links, const Domains& domains, const Request& request) {
  const Attribution attribution = attribution_of(request);
  return link_response(links.erase(requested_link(links, request), attribution), domains);
}

Response answer_transfer(const Links& links, const Request& request) {
  request.allow_query({});
  const Json body = parse_json(request.body);
  const JsonFields fields(body, {"from", "to", "reason"});
  const std::string from = fields.required_text("from");
  const auto [moved, is_complete] = links.transfer(
      from, fields.required_text("to"), request.caller,
      {request.caller.owner, fields.text("reason").value_or("")}, kMaxLinksPerRequest);
  return json_response({{"links", moved}, {"complete", is_complete}});
}

}  // namespace

std::vector<Route> edit_routes(const Links& links, RateLimits& limits, const Domains& domains) {
  constexpr Access kAdmin = Access::kAdmin;
  return {{.method = "PATCH",
           .path = "/api/links/{code}",
           .async_handler = handler_of(answer_edit, links, limits, domains)},
          {.method = "POST",
           .path = "/api/links/{code}/erase",
           .access = kAdmin,
           .scope = Scope::kDisable,
           .lane = Lane::kTakedown,
           .handler = handler_of(answer_erase, links, domains)},
          {.method = "POST",
           .path = "/api/transfers",
           .access = kAdmin,
           .scope = Scope::kEdit,
           .lane = Lane::kBulk,
           .handler = handler_of(answer_transfer, links)}};
}

}  // namespace edgelink
