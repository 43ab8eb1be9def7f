#include "create-service/api/create_intake.hpp"

#include <algorithm>

#include "create-service/base/json.hpp"
#include "create-service/links/link_metrics.hpp"

namespace edgelink {
namespace {

Response answer_written(const CreateFormat& format, const CreateBatch& batch) {
  for (const NewLink& link : batch.links) {
    if (link.problem) create_refusals.add({std::to_string(link.problem->status)});
    if (link.outcome == NewLink::Outcome::kReused) create_repeats.add({"reuse"});
  }
  return format.answer(batch.links);
}

// Only our own API takes idempotency keys, so this is in its form.
Response answer_replayed(Json results, bool is_batch) {
  for (Json& result : results) {
    if (!result.contains("problem")) continue;
    Json& stored = result["problem"];
    stored = problem_json(Problem(result["status"], stored["detail"], stored.value("field", ""))
                              .coded(stored.value("code", "")));
  }
  if (is_batch) return create_response(200, json_text({{"results", std::move(results)}}));
  const int status = results[0]["status"];
  return create_response(status, json_text(results[0][status < 400 ? "link" : "problem"]));
}

void send_with(const Reply& reply, const Headers& headers,
               const std::function<Response()>& answer) try {
  Response response = answer();
  response.headers.insert(response.headers.end(), headers.begin(), headers.end());
  reply.send(std::move(response));
} catch (Problem& problem) {
  problem.headers.insert(problem.headers.end(), headers.begin(), headers.end());
  reply.fail(std::current_exception());
}

}  // namespace

Response create_response(int status, std::string body) {
  return {.status = status,
          .content_type = status < 400 ? "application/json" : "application/problem+json",
          .body = std::move(body)};
}

void CreateIntake::take(const CreateFormat& format, const Request& request, const Reply& reply) {
  // One link that waits for neither Redis nor a reputation check is not worth a change of threads.
  if (!format.is_batch && reply.lane() == Lane::kOrdinary && limits_.is_exempt(request.caller) &&
      policy_.reputation_service().empty()) {
    return submit(format, request, reply);
  }
  reply.on_screening_worker([this, &format, &request, reply] { submit(format, request, reply); });
}

void CreateIntake::submit(const CreateFormat& format, const Request& request, const Reply& reply) {
  CreateBatch batch;
  Headers headers;
  try {
    format.read(request, batch);
    auto count = std::ranges::count_if(batch.links, &NewLink::is_pending);
    if (batch.key && count == 0) count = 1;  // its answer is stored even if every item was refused
    if (count > 0) headers = limits_.take_creates(request.caller, request.client_address, count);
    creator_.screen(batch.links);
    if (!format.is_batch && batch.links[0].problem) throw Problem(*batch.links[0].problem);
  } catch (const Problem& problem) {
    // What was accepted once may be refused on a retry: the expiry has passed, say, or the rate
    // limit is used up. The retry must still get the first answer.
    if (batch.key) return replay(format, request, reply, *batch.key, {}, problem);
    create_refusals.add({std::to_string(problem.status)});
    throw;
  }
  const auto send = [this, &format, &request, reply, headers](const CreateBatch& written) {
    if (written.is_retry) {
      return replay(format, request, reply, *written.key, headers,
                    {503, "the Idempotency-Key has just lapsed; try again"});
    }
    if (written.links[0].outcome != NewLink::Outcome::kReused)
      return send_with(reply, headers, [&] { return answer_written(format, written); });
    reply.on_worker([&format, reply, headers, written] {
      send_with(reply, headers, [&] { return answer_written(format, written); });
    });
  };
  // A batch this large gains nothing from sharing a transaction, and would hold up those that do.
  if (reply.lane() == Lane::kBulk) return send(creator_.write(std::move(batch)));
  const std::size_t bytes = 2 * request.body.size() + batch.links.size() * sizeof(NewLink);
  queue_.submit(request.caller.key_id, {.batch = std::move(batch),
                                        .on_written = send,
                                        .on_failure = std::bind_front(&Reply::fail, reply),
                                        .on_blocked = std::bind_front(&Reply::on_worker, reply),
                                        .bytes = bytes});
}

void CreateIntake::replay(const CreateFormat& format, const Request& request, const Reply& reply,
                          const IdempotencyKey& key, const Headers& headers,
                          const Problem& otherwise) {
  reply.on_worker([this, &format, &request, reply, key, headers, otherwise] {
    send_with(reply, headers, [&] {
      try {
        Json results = creator_.idempotency_keys().replay(key, request.caller);
        if (results.is_null()) throw otherwise;
        create_repeats.add({"idempotency_key"}, results.size());
        Response response = answer_replayed(std::move(results), format.is_batch);
        response.headers.emplace_back("Idempotent-Replayed", "true");
        return response;
      } catch (const Problem& problem) {
        create_refusals.add({std::to_string(problem.status)});
        throw;
      }
    });
  });
}

}  // namespace edgelink
