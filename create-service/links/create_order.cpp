#include "create-service/links/create_order.hpp"

#include <utility>

#include "create-service/abuse/link_policy.hpp"
#include "create-service/api/json_fields.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/service.hpp"

namespace edgelink {
namespace {

std::string outcome_text(const NewLink& link, const Domains& domains) {
  return json_text(link.problem ? problem_json(*link.problem) : link_json(link.link, domains));
}

}  // namespace

std::vector<NewLink> read_batch(Service& service, const Json& body, const Caller& caller) {
  const JsonFields fields(body, {"links"});
  const Json& items = fields.required_array("links");
  if (items.empty() || items.size() > kMaxBatchLinks) {
    throw bad_field("links", "must have 1 to 1000 items");
  }
  std::vector<NewLink> links(items.size());
  for (std::size_t i = 0; i < items.size(); ++i) {
    try {
      if (!items[i].is_object()) throw Problem(400, "each item must be a JSON object");
      links[i] = read_new_link(service, items[i], caller);
    } catch (const Problem& problem) {
      links[i].refuse(problem);
    }
  }
  return links;
}

void screen_targets(Service& service, CreateOrder& order) {
  const auto& policy = service.get<LinkPolicy>();
  if (!policy.has_reputation_lookup()) return;
  std::vector<NewLink*> pending;
  std::vector<std::string_view> targets;
  for (NewLink& link : order.links) {
    if (!link.is_pending()) continue;
    pending.push_back(&link);
    targets.push_back(link.link.url);
  }
  const auto refusals = policy.check_reputation(targets);
  for (std::size_t i = 0; i < pending.size(); ++i) {
    if (!refusals[i]) continue;
    if (!order.is_batch) throw refusals[i]->problem();
    pending[i]->refuse(refusals[i]->problem());
  }
}

Response order_response(const CreateOrder& order, const Domains& domains) {
  if (!order.is_batch) {
    return create_response(order.links[0].status(), outcome_text(order.links[0], domains));
  }
  // Joined as text, because a tree of a thousand links takes several times the memory.
  std::string body = R"({"results":[)";
  for (const NewLink& link : order.links) {
    if (&link != &order.links.front()) body += ',';
    body.append(R"({"status":)").append(std::to_string(link.status()));
    body.append(link.problem ? R"(,"problem":)" : R"(,"link":)");
    body.append(outcome_text(link, domains)).append(1, '}');
  }
  return create_response(200, std::move(body.append("]}")));
}

Response create_response(int status, std::string body) {
  return {.status = status,
          .content_type = status < 400 ? "application/json" : "application/problem+json",
          .body = std::move(body)};
}

}  // namespace edgelink
