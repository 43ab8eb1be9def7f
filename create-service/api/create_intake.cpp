#include "create-service/api/create_intake.hpp"

#include <algorithm>
#include <iomanip>
#include <map>
#include <sstream>

#include "common/text.hpp"
#include "create-service/base/crypto.hpp"
#include "create-service/base/json.hpp"
#include "create-service/links/link_metrics.hpp"

namespace edgelink {
namespace {

constexpr std::string_view kKeyHeader = "Idempotency-Key";
constexpr std::size_t kMaxIdempotencyKeyBytes = 255;

// The header is a structured-field string (RFC 8941), but many clients leave out the quotes.
std::string unquoted_key(std::string_view text) {
  if (!text.starts_with('"')) return std::string(text);
  std::string key;
  std::istringstream(std::string(text)) >> std::quoted(key);
  if ((std::ostringstream() << std::quoted(key)).view() == text) return key;
  throw bad_field(kKeyHeader, "starts with a quote but is not one quoted string");
}

// Stored keys have the hash of this text, so it must not change.
void append_canonical(const Json& value, std::string& out) {
  if (value.is_object()) {
    std::map<std::string_view, const Json*> sorted;
    for (const auto& [name, member] : value.get_ref<const Json::object_t&>()) {
      sorted.emplace(name, &member);
    }
    out += '{';
    for (const auto& [name, member] : sorted) {
      out.append(std::to_string(name.size())).append(1, ':').append(name);
      append_canonical(*member, out);
    }
    out += '}';
  } else if (value.is_array()) {
    out += '[';
    for (const Json& item : value) {
      append_canonical(item, out);
    }
    out += ']';
  } else {
    out.append(json_text(value)).append(1, ',');
  }
}

Response answer_written(const CreateFormat& format, const Request& request,
                        const CreateBatch& batch) {
  for (const NewLink& link : batch.links) {
    if (link.problem) create_refusals.add({std::to_string(link.problem->status)});
    if (link.outcome == NewLink::Outcome::kReused) create_repeats.add({"reuse"});
  }
  if (!format.is_batch && batch.links[0].problem) throw Problem(*batch.links[0].problem);
  return format.answer(request, batch.links);
}

// Only our own API takes idempotency keys, so a replay always has the format of that API.
Response answer_replayed(Json results, bool is_batch) {
  for (Json& result : results) {
    if (!result.contains("problem")) continue;
    Json& stored = result["problem"];
    stored = problem_json(Problem(result["status"], stored["detail"], stored.value("field", ""))
                              .coded(stored.value("code", "")));
  }
  if (is_batch) return json_response({{"results", std::move(results)}});
  const int status = results[0]["status"];
  if (status < 400) return json_response(results[0]["link"], status);
  return {status, "application/problem+json", json_text(results[0]["problem"])};
}

}  // namespace

std::optional<IdempotencyKey> read_idempotency_key(const Request& request, const Json& body) {
  const auto header = request.header("idempotency-key");
  if (!header) return std::nullopt;
  std::string key = unquoted_key(trimmed(*header));
  if (key.empty() || key.size() > kMaxIdempotencyKeyBytes ||
      std::any_of(key.begin(), key.end(), [](char c) { return c < ' ' || c > '~'; })) {
    throw bad_field(kKeyHeader, "must be 1 to 255 printable ASCII characters");
  }
  std::string canonical;
  append_canonical(body, canonical);
  return IdempotencyKey{request.caller.owner, std::move(key), to_hex(sha256(canonical))};
}

void CreateIntake::take(const CreateFormat& format, const Request& request, Reply& reply) {
  // A single link that needs neither Redis nor a reputation check cannot block, so it skips the
  // workers.
  if (!format.is_batch && reply.lane == Lane::kOrdinary && limits_.is_exempt(request.caller) &&
      policy_.reputation_service().empty()) {
    return submit(format, request, reply);
  }
  reply.on_screening_worker([&] { submit(format, request, reply); });
}

void CreateIntake::submit(const CreateFormat& format, const Request& request, Reply& reply) {
  CreateBatch batch;
  try {
    format.read(request, batch);
    auto count = std::ranges::count_if(batch.links, &NewLink::is_pending);
    if (batch.key && count == 0) count = 1;  // its answer is stored even if every item was refused
    if (count > 0)
      reply.headers = limits_.take_creates(request.caller, request.client_address, count);
    creator_.screen(batch.links);
    if (!format.is_batch && batch.links[0].problem) throw Problem(*batch.links[0].problem);
  } catch (const Problem& problem) {
    // What was accepted once may be refused on a retry: the expiry has passed, say, or the rate
    // limit is used up. The retry must still get the first answer.
    if (batch.key) return replay(format, request, reply, *batch.key, problem);
    create_refusals.add({std::to_string(problem.status)});
    throw;
  }
  // The queue's thread must neither block nor throw, and a reused link's answer may need a query.
  // `held` keeps the reply alive for all three of the queue's callbacks.
  const auto send = [&, held = reply.shared_from_this()](const CreateBatch& written) {
    try {
      if (written.is_retry) {
        replay(format, request, reply, *written.key,
               {503, "the Idempotency-Key has just lapsed; try again"});
      } else if (written.links[0].outcome == NewLink::Outcome::kReused) {
        reply.on_worker([&, written] { reply.send(answer_written(format, request, written)); });
      } else {
        reply.send(answer_written(format, request, written));
      }
    } catch (...) {
      reply.fail(std::current_exception());
    }
  };
  // A batch this large gains nothing from sharing a transaction, and would hold up those that do.
  if (reply.lane == Lane::kBulk) return send(creator_.write(std::move(batch)));
  const std::size_t bytes = 2 * request.body.size() + batch.links.size() * sizeof(NewLink);
  queue_.submit(request.caller.key_id, {.batch = std::move(batch),
                                        .on_written = send,
                                        .on_failure = std::bind_front(&Reply::fail, &reply),
                                        .on_blocked = std::bind_front(&Reply::on_worker, &reply),
                                        .bytes = bytes});
}

void CreateIntake::replay(const CreateFormat& format, const Request& request, Reply& reply,
                          const IdempotencyKey& key, const Problem& otherwise) {
  reply.on_worker([&, key, otherwise] {
    try {
      Json results = creator_.idempotency_keys().replay(key, request.caller);
      if (results.is_null()) throw otherwise;
      create_repeats.add({"idempotency_key"}, results.size());
      reply.headers.emplace_back("Idempotent-Replayed", "true");
      reply.send(answer_replayed(std::move(results), format.is_batch));
    } catch (const Problem& problem) {
      create_refusals.add({std::to_string(problem.status)});
      throw;
    }
  });
}

}  // namespace edgelink
