#include "create-service/api/routes/create_routes.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "create-service/abuse/link_policy.hpp"
#include "create-service/abuse/rate_limits.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/service.hpp"
#include "create-service/links/create_queue.hpp"
#include "create-service/links/link_metrics.hpp"

namespace edgelink {
namespace {

// Room for 1,000 targets of the greatest length.
constexpr std::size_t kMaxBatchBodyBytes = 10 << 20;

// What was accepted once may be refused on a retry: the expiry has passed, say, or the rate limit
// is used up. The retry must still get the first answer.
void replay_or_refuse(Service& service, const Reply& reply, const IdempotencyKey& key,
                      const Problem& problem) {
  reply.on_worker([&service, reply, key, problem] {
    const Statement find = find_replies({key});
    const auto earlier = stored_replies(service.get<Database>().query(find.sql, find.params));
    if (earlier.empty()) {
      create_refusals.add({std::to_string(problem.status)});
      throw problem;
    }
    reply.send(replay(earlier.front(), key));
  });
}

void take_order(Service& service, const Request& request, const Reply& reply, bool is_batch) {
  QueuedCreate create{.order = {.is_batch = is_batch}, .reply = reply};
  CreateOrder& order = create.order;
  try {
    request.allow_query({});
    const Json body = parse_json(request.body);
    order.key = read_idempotency_key(request, body);
    if (is_batch) {
      order.links = read_batch(service, body, request.caller);
    } else {
      order.links.push_back(read_new_link(service, body, request.caller));
    }
    auto count = std::count_if(order.links.begin(), order.links.end(),
                               [](const NewLink& link) { return link.is_pending(); });
    // Its answer is stored even if every item was refused.
    if (order.key && count == 0) count = 1;
    if (count > 0) create.headers = service.get<RateLimits>().take_creates(request, count);
    screen_targets(service, order);
  } catch (const Problem& problem) {
    if (order.key) return replay_or_refuse(service, reply, *order.key, problem);
    create_refusals.add({std::to_string(problem.status)});
    throw;
  }
  create.bytes = 2 * request.body.size() + order.links.size() * sizeof(NewLink);
  service.get<CreateQueue>().submit(std::move(create));
}

void create_one(Service& service, const Request& request, const Reply& reply) {
  const bool may_block = !service.get<RateLimits>().is_exempt(request.caller) ||
                         service.get<LinkPolicy>().has_reputation_lookup();
  if (!may_block) return take_order(service, request, reply, false);
  on_screening_worker(service, reply,
                      [&service, &request, reply] { take_order(service, request, reply, false); });
}

void create_batch(Service& service, const Request& request, const Reply& reply) {
  on_screening_worker(service, reply,
                      [&service, &request, reply] { take_order(service, request, reply, true); });
}

}  // namespace

void on_screening_worker(Service& service, const Reply& reply, std::function<void()> work) {
  if (service.get<LinkPolicy>().has_reputation_lookup()) {
    reply.on_web_risk_worker(std::move(work));
  } else {
    reply.on_worker(std::move(work));
  }
}

std::vector<Route> create_routes() {
  return {{.method = "POST", .path = "/api/links", .async_handler = create_one},
          {.method = "POST",
           .path = "/api/links/batch",
           .max_body_bytes = kMaxBatchBodyBytes,
           .async_handler = create_batch}};
}

}  // namespace edgelink
