#include "common/link_record.hpp"
#include "create-service/api/routes/routes.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/json_fields.hpp"
#include "create-service/links/link_fields.hpp"
#include "create-service/links/link_json.hpp"

namespace edgelink {
namespace {

// Room for 1,000 targets of the greatest length.
constexpr std::size_t kMaxBatchBodyBytes = 10 << 20;

LinkDraft draft_in(const Json& object) {
  const JsonFields fields(object, {"url", "alias", "expires_at", "domain", "status", "cdn_ttl",
                                   "forward_query", "title", "tags", "length", "reuse", "starts_at",
                                   "rules", "query_merge", "expired_url", "forward_path"});
  LinkDraft draft{
      .link =
          Link{.domain = fields.text("domain").value_or(""), .url = fields.required_text("url")},
      .alias = fields.text("alias"),
      .length = fields.integer("length", kMinGeneratedCodeLength, kMaxGeneratedCodeLength),
      .reuse = fields.boolean("reuse").value_or(false)};
  read_link_fields(fields, draft.link);
  return draft;
}

Json read_body_and_key(const Request& request, CreateBatch& batch) {
  request.allow_query({});
  Json body = parse_json(request.body);
  batch.key = read_idempotency_key(request, body);
  return body;
}

void read_one(const LinkCreator& creator, const Request& request, CreateBatch& batch) {
  batch.links.push_back(creator.check(draft_in(read_body_and_key(request, batch)), request.caller));
}

// An item at fault is refused, and the rest stay pending.
void read_many(const LinkCreator& creator, const Request& request, CreateBatch& batch) {
  const Json body = read_body_and_key(request, batch);
  const Json& items = JsonFields(body, {"links"}).required_array("links");
  if (items.empty() || items.size() > kMaxBatchLinks)
    throw bad_field("links", "must have 1 to 1000 items");
  for (const Json& item : items) {
    NewLink& link = batch.links.emplace_back();
    try {
      if (!item.is_object()) throw Problem(400, "each item must be a JSON object");
      link = creator.check(draft_in(item), request.caller);
    } catch (const Problem& problem) {
      link.refuse(problem);
    }
  }
}

Response answer_one(const Domains& domains, const Request& /*request*/,
                    const std::vector<NewLink>& links) {
  return json_response(link_json(links[0].link, domains), links[0].status());
}

// Joined as text, because a tree of a thousand links takes several times the memory.
Response answer_many(const Domains& domains, const Request& /*request*/,
                     const std::vector<NewLink>& links) {
  std::string body = R"({"results":[)";
  for (const NewLink& link : links) {
    Json result{{"status", link.status()}};
    result[link.problem ? "problem" : "link"] =
        link.problem ? problem_json(*link.problem) : link_json(link.link, domains);
    body.append(json_text(result)).append(&link == &links.back() ? "]}" : ",");
  }
  return {200, "application/json", std::move(body)};
}

}  // namespace

std::vector<Route> create_routes(CreateIntake& intake, const LinkCreator& creator,
                                 const Domains& domains) {
  const CreateFormat one{false, std::bind_front(read_one, std::cref(creator)),
                         std::bind_front(answer_one, std::cref(domains))};
  const CreateFormat many{true, std::bind_front(read_many, std::cref(creator)),
                          std::bind_front(answer_many, std::cref(domains))};
  return {{"POST", "/api/links", std::bind_front(&CreateIntake::take, &intake, one)},
          {.method = "POST",
           .path = "/api/links/batch",
           .handler = std::bind_front(&CreateIntake::take, &intake, many),
           .max_body_bytes = kMaxBatchBodyBytes}};
}

}  // namespace edgelink
