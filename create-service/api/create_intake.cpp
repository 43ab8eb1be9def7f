#include "create-service/api/create_intake.hpp"

#include <algorithm>
#include <map>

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
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (text[i] == '"') {
      if (i + 1 == text.size()) return key;
      break;
    }
    if (text[i] == '\\') {
      ++i;
      if (i == text.size() || (text[i] != '"' && text[i] != '\\')) break;
    }
    key += text[i];
  }
  throw bad_field(kKeyHeader, "starts with a quote but is not one quoted string");
}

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

Response create_response(int status, std::string body) {
  return {.status = status,
          .content_type = status < 400 ? "application/json" : "application/problem+json",
          .body = std::move(body)};
}

void CreateIntake::take(const CreateFormat& format, const Request& request, const Reply& reply) {
  // A single link that needs neither Redis nor a reputation check cannot block, so it skips the
  // workers.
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
      return send_with(reply, headers, [&] { return answer_written(format, request, written); });
    reply.on_worker([&format, &request, reply, headers, written] {
      send_with(reply, headers, [&] { return answer_written(format, request, written); });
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
