#include "create-service/api/create_intake.hpp"

#include <algorithm>

#include "create-service/links/link_metrics.hpp"

namespace edgelink {
namespace {

// The earlier reply again. Throws a 422 Problem if the retry has another body.
Response replay(const StoredReply& earlier, const CreateBatch& retry) {
  if (earlier.key.fingerprint != retry.key->fingerprint) {
    create_refusals.add({"422"}, retry.links.size());
    throw Problem(422, "Idempotency-Key was already used with another body", "Idempotency-Key")
        .coded("idempotency_key_reused");
  }
  create_repeats.add({"idempotency_key"}, retry.links.size());
  Response response = create_response(earlier.status, earlier.body);
  response.headers.emplace_back("Idempotent-Replayed", "true");
  return response;
}

Response answer_written(const CreateFormat& format, const CreateBatch& batch) {
  if (batch.is_retry) return replay(*batch.reply, batch);
  for (const NewLink& link : batch.links) {
    if (link.problem) create_refusals.add({std::to_string(link.problem->status)});
    if (link.outcome == NewLink::Outcome::kReused) create_repeats.add({"reuse"});
  }
  return batch.reply ? create_response(batch.reply->status, batch.reply->body)
                     : format.answer(batch.links);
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
    if (batch.key) return replay_or_refuse(reply, batch, problem);
    create_refusals.add({std::to_string(problem.status)});
    throw;
  }
  batch.compose_reply = [&format](const std::vector<NewLink>& links, StoredReply& stored) {
    Response response = format.answer(links);
    stored.status = response.status;
    stored.body = std::move(response.body);
  };
  const std::size_t bytes = 2 * request.body.size() + batch.links.size() * sizeof(NewLink);
  const auto send = [&format, reply, headers](const CreateBatch& written) {
    try {
      if (format.answer_reused && written.links[0].outcome == NewLink::Outcome::kReused) {
        create_repeats.add({"reuse"});
        return reply.on_worker([&format, reply, link = written.links[0].link] {
          reply.send(format.answer_reused(link));
        });
      }
      Response response = answer_written(format, written);
      response.headers.insert(response.headers.end(), headers.begin(), headers.end());
      reply.send(std::move(response));
    } catch (Problem& problem) {
      problem.headers.insert(problem.headers.end(), headers.begin(), headers.end());
      reply.fail(std::current_exception());
    }
  };
  // A batch this large gains nothing from sharing a transaction, and would hold up those that do.
  if (reply.lane() == Lane::kBulk) return send(creator_.write(batch));
  queue_.submit(request.caller.key_id, {.batch = std::move(batch),
                                        .on_written = send,
                                        .on_failure = std::bind_front(&Reply::fail, reply),
                                        .on_blocked = std::bind_front(&Reply::on_worker, reply),
                                        .bytes = bytes});
}

// What was accepted once may be refused on a retry: the expiry has passed, say, or the rate limit
// is used up. The retry must still get the first answer.
void CreateIntake::replay_or_refuse(const Reply& reply, const CreateBatch& batch,
                                    const Problem& problem) {
  reply.on_worker([this, reply, retry = CreateBatch{.key = batch.key}, problem] {
    if (const auto earlier = creator_.earlier_reply(*retry.key))
      return reply.send(replay(*earlier, retry));
    create_refusals.add({std::to_string(problem.status)});
    throw problem;
  });
}

}  // namespace edgelink
