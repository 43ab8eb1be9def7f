#include <fmt/format.h>

#include "common/text.hpp"
#include "create-service/api/routes/routes.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/json_fields.hpp"
#include "create-service/clicks/link_search.hpp"
#include "create-service/links/link_fields.hpp"
#include "create-service/links/link_json.hpp"

namespace edgelink {
namespace {

// The link, with its revision as the ETag.
Response link_response(const Link& link, const Domains& domains, Headers headers = {}) {
  headers.emplace_back("ETag", fmt::format("\"{}\"", link.revision));
  return {200, "application/json", json_text(link_json(link, domains)), std::move(headers)};
}

Response answer_link(const Links& links, const Domains& domains, const Request& request) {
  request.allow_query({"domain"});
  return link_response(requested_link(links, request), domains);
}

Response answer_history(const Links& links, const Request& request) {
  request.allow_query({"domain"});
  return json_response({{"history", links.history(requested_link(links, request).key())}});
}

Response answer_list(Database& database, const Links& links, const Domains& domains,
                     const Request& request) {
  request.allow_query({"owner", "state", "host", "domain", "tag", "q", "created_after",
                       "created_before", "limit", "cursor", "key", "order"});
  const std::string_view order = request.query("order").value_or("owner");
  if (order != "owner" && order != "newest") throw bad_field("order", "must be owner or newest");
  LinkFilter filter{.owner = request.query_text("owner"),
                    .key_id = request.query_text("key"),
                    .state = request.query_text("state"),
                    .host = request.query_text("host"),
                    .text = request.query_text("q"),
                    .created_after = request.query_time("created_after"),
                    .created_before = request.query_time("created_before")};
  if (const auto tag = request.query_text("tag")) filter.with_tags = {{*tag}};
  // An API key's links may have been handed over, and an admin who asks for them wants them all.
  if (!filter.owner && !(request.caller.admin && filter.key_id))
    filter.owner = request.caller.owner;
  if (filter.owner == "*") filter.owner.reset();
  const ListPaging paging{
      .limit = request.query_integer("limit", 1, kMaxPageLinks).value_or(kDefaultPageLinks),
      .cursor = request.query_text("cursor").value_or(""),
      .newest_first = order == "newest"};
  return json_response(page_json(
      database, links.list(filter, request.query_text("domain"), paging, request.caller), domains));
}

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
void read_edit(const Json& body, Link& link) {
  const JsonFields fields(
      body, {"url", "starts_at", "expires_at", "status", "cdn_ttl", "forward_query", "query_merge",
             "rules", "title", "tags", "owner", "expired_url", "forward_path"});
  for (const char* name : {"url", "owner"}) {
    if (fields.has(name) && fields.json(name).is_null()) throw bad_field(name, "cannot be cleared");
  }
  read_link_fields(fields, link);
  link.owner = fields.text("owner").value_or(link.owner);
}

Response answer_edit(const Links& links, const Domains& domains, const Request& request) {
  request.allow_query({"domain", "reason"});
  const LinkEdit edit{std::bind_front(read_edit, parse_json(request.body)),
                      wanted_revisions(request)};
  Link blank;
  edit.change(blank);  // a malformed body is refused first, and is charged to no rate limit
  const auto [link, rate_limits] =
      links.edit(requested_link(links, request, Scope::kEdit), edit, request.caller,
                 request.query_text("reason").value_or(""));
  return link_response(link, domains, rate_limits);
}

Response answer_disable(const Links& links, const Request& request) {
  const std::string reason = reason_in(request);
  links.disable(requested_link(links, request, Scope::kDisable), request.caller, reason);
  return {.status = 204};
}

Response answer_restore(const Links& links, const Domains& domains, const Request& request) {
  const std::string reason = reason_in(request);
  const Link link = requested_link(links, request, Scope::kDisable);
  return link_response(links.restore(link, request.caller, reason), domains);
}

Response answer_erase(const Links& links, const Domains& domains, const Request& request) {
  const std::string reason = reason_in(request);
  const Link link = requested_link(links, request, Scope::kDisable);
  return link_response(links.erase(link, request.caller, reason), domains);
}

Response answer_transfer(const Links& links, const Request& request) {
  request.allow_query({});
  const Json body = parse_json(request.body);
  const JsonFields fields(body, {"from", "to", "reason"});
  const std::string from = fields.required_text("from");
  const auto [moved, is_complete] =
      links.transfer(from, fields.required_text("to"), request.caller,
                     fields.text("reason").value_or(""), {kMaxLinksPerRequest});
  return json_response({{"links", moved}, {"complete", is_complete}});
}

}  // namespace

std::vector<Route> link_routes(Database& database, const Links& links, const Domains& domains) {
  return {{"GET", "/api/links", on_worker(answer_list, database, links, domains)},
          {"GET", "/api/links/{code}", on_worker(answer_link, links, domains)},
          {"GET", "/api/links/{code}/history", on_worker(answer_history, links), Access::kKey,
           Lane::kBulk},
          {"PATCH", "/api/links/{code}", on_screening_worker(answer_edit, links, domains)},
          {"DELETE", "/api/links/{code}", on_worker(answer_disable, links), Access::kKey,
           Lane::kTakedown},
          {"POST", "/api/links/{code}/restore", on_screening_worker(answer_restore, links, domains),
           Access::kAdmin, Lane::kOrdinary, Scope::kDisable},
          {"POST", "/api/links/{code}/erase", on_worker(answer_erase, links, domains),
           Access::kAdmin, Lane::kTakedown, Scope::kDisable},
          {"POST", "/api/transfers", on_worker(answer_transfer, links), Access::kAdmin, Lane::kBulk,
           Scope::kEdit}};
}

Link requested_link(const Links& links, const Request& request, Scope scope) {
  return links.get(request.query("domain").value_or(""), request.parameter("code"), request.caller,
                   scope);
}

// The reason may be in the query as well as the body, because some clients send no body on DELETE.
std::string reason_in(const Request& request) {
  request.allow_query({"domain", "reason"});
  const auto in_query = request.query_text("reason");
  if (request.body.empty()) return in_query.value_or("");
  const Json body = parse_json(request.body);
  const auto in_body = JsonFields(body, {"reason"}).text("reason");
  if (in_body && in_query) throw bad_field("reason", "is in both the query and the body");
  return in_body.value_or(in_query.value_or(""));
}

}  // namespace edgelink
