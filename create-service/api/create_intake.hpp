#pragma once

#include "create-service/abuse/rate_limits.hpp"
#include "create-service/api/router.hpp"
#include "create-service/links/create/create_queue.hpp"

namespace edgelink {

// How one route's requests become links, and its links become answers.
struct CreateFormat {
  bool is_batch = false;  // otherwise a refusal of its one link fails the request

  // Fills in the batch. Set its key first: a retry must get its first answer even if this throws.
  std::function<void(const Request&, CreateBatch&)> read;

  // Called once every link is written or refused. It may block only if the first was reused.
  std::function<Response(const Request&, const std::vector<NewLink>&)> answer;
};

// Takes the creates of every API through the rate limits, the reputation check and the queue.
class CreateIntake {
 public:
  CreateIntake(LinkCreator& creator, CreateQueue& queue, RateLimits& limits,
               const LinkPolicy& policy)
      : creator_(creator), queue_(queue), limits_(limits), policy_(policy) {}

  // Does not block. The format must outlive the request.
  void take(const CreateFormat& format, const Request& request, Reply& reply);

 private:
  void submit(const CreateFormat& format, const Request& request, Reply& reply);
  // Sends the stored answer, or `otherwise` if the key has none.
  void replay(const CreateFormat& format, const Request& request, Reply& reply,
              const IdempotencyKey& key, const Problem& otherwise);

  LinkCreator& creator_;
  CreateQueue& queue_;
  RateLimits& limits_;
  const LinkPolicy& policy_;
};

// Empty without the header Idempotency-Key. Throws a 400 Problem for a malformed one.
std::optional<IdempotencyKey> read_idempotency_key(const Request& request, const Json& body);

}  // namespace edgelink
