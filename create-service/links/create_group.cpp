#include "create-service/links/create_group.hpp"

#include <map>
#include <set>
#include <string>
#include <utility>

#include "create-service/base/service.hpp"
#include "create-service/links/array_of.hpp"
#include "create-service/links/domains.hpp"
#include "create-service/links/link_metrics.hpp"
#include "create-service/links/link_placement.hpp"
#include "create-service/links/pipelined_transaction.hpp"

namespace edgelink {
namespace {

constexpr int kDeadlockAttempts = 4;
constexpr std::string_view kLockTimedOut = "55P03";

using KeyName = std::pair<std::string, std::string>;
using RepliesByKey = std::map<KeyName, StoredReply>;

// The server must give up before we do, or it would go on waiting, and hold a connection.
Duration longest_lock_wait(const Service& service) {
  return service.settings().duration("postgres_timeout") * 4 / 5;
}

KeyName name_of(const IdempotencyKey& key) {
  return {key.owner, key.key};
}

// Claims the orders' keys, and returns the replies that some already have.
RepliesByKey claim_order_keys(PipelinedTransaction& transaction,
                              const std::vector<CreateOrder>& orders, Duration lifetime) {
  std::set<KeyName> names;
  std::vector<IdempotencyKey> keys;
  for (const CreateOrder& order : orders) {
    if (order.key && names.insert(name_of(*order.key)).second) keys.push_back(*order.key);
  }
  RepliesByKey replies;
  if (keys.empty()) return replies;
  for (StoredReply& reply :
       stored_replies(transaction.run({claim_keys(keys, lifetime), find_replies(keys)}))) {
    KeyName name = name_of(reply.key);
    replies.emplace(std::move(name), std::move(reply));
  }
  return replies;
}

Statement log_creates(const std::vector<NewLink*>& created) {
  return {"SELECT log_link_changes($1::link_change_kind[], $2::text[], $3::text[])",
          {array_of(created, [](NewLink* made) { return made->is_alias ? "alias" : "create"; }),
           array_of(created, [](NewLink* made) { return made->link.domain; }),
           array_of(created, [](NewLink* made) { return made->link.code; })}};
}

void count_outcomes(const CreateOrder& order, bool is_retry, const Response& response) {
  if (is_retry && response.status == 422) {
    create_refusals.add({"422"}, order.links.size());
  } else if (is_retry) {
    create_repeats.add({"idempotency_key"}, order.links.size());
  } else {
    for (const NewLink& link : order.links) {
      if (link.problem) create_refusals.add({std::to_string(link.status())});
      if (link.outcome == NewLink::Outcome::kReused) create_repeats.add({"reuse"});
    }
  }
}

std::vector<Response> write_once(Service& service, std::vector<CreateOrder>& orders,
                                 Duration lock_timeout, bool hopeful) {
  Connection connection = service.get<Database>().connection();
  PipelinedTransaction transaction(connection, lock_timeout);
  RepliesByKey replies =
      claim_order_keys(transaction, orders, service.settings().duration("links.idempotency_ttl"));

  // An order is a retry if its key has a reply, or is about to get one from an order ahead of it.
  std::vector<bool> is_retry;
  std::vector<NewLink*> links;
  for (CreateOrder& order : orders) {
    is_retry.push_back(order.key && !replies.try_emplace(name_of(*order.key)).second);
    for (NewLink& link : order.links) {
      if (!is_retry.back() && link.is_pending()) links.push_back(&link);
    }
  }
  if (!hopeful || !place_links_hopefully(service, transaction, links)) {
    place_links(service, transaction, links);
  }

  std::vector<Response> responses;
  std::vector<StoredReply> new_replies;
  for (std::size_t i = 0; i < orders.size(); ++i) {
    const auto& key = orders[i].key;
    responses.push_back(is_retry[i] ? replay(replies.at(name_of(*key)), *key)
                                    : order_response(orders[i], service.get<Domains>()));
    if (!key || is_retry[i]) continue;
    new_replies.push_back({*key, responses[i].status, responses[i].body});
    replies[name_of(*key)] = new_replies.back();
  }

  const std::size_t asked_for = links.size();
  std::erase_if(links, [](NewLink* link) { return link->outcome != NewLink::Outcome::kCreated; });
  std::vector<Statement> last;
  if (!new_replies.empty()) last.push_back(store_replies(new_replies));
  if (!links.empty()) last.push_back(log_creates(links));
  transaction.commit(std::move(last), longest_lock_wait(service));

  create_group_links.observe(static_cast<double>(asked_for));
  link_writes.add({"create"}, links.size());
  for (std::size_t i = 0; i < orders.size(); ++i) {
    count_outcomes(orders[i], is_retry[i], responses[i]);
  }
  return responses;
}

}  // namespace

std::vector<Response> write_orders(Service& service, std::vector<CreateOrder> orders,
                                   Duration lock_timeout) {
  try {
    return write_once(service, orders, lock_timeout, true);
  } catch (const SqlError& error) {
    if (!error.is_unique_violation()) throw;
  }
  for (CreateOrder& order : orders) {
    for (NewLink& link : order.links) {
      if (link.outcome == NewLink::Outcome::kCreated) link.outcome = NewLink::Outcome::kPending;
    }
  }
  return write_once(service, orders, lock_timeout, false);
}

Response write_order(Service& service, const CreateOrder& order) {
  for (int attempt = 1;; ++attempt) {
    try {
      return write_orders(service, {order}, longest_lock_wait(service)).front();
    } catch (const SqlError& error) {
      if (error.is_conflict() && attempt < kDeadlockAttempts) continue;
      if (error.is_conflict() || error.state == kLockTimedOut) throw Unavailable(error.what());
      throw;
    }
  }
}

}  // namespace edgelink
