#include "create-service/cdn/vendor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>

#include "common/text.hpp"
#include "create-service/base/json.hpp"

namespace edgelink {
namespace {

// Fastly sends no Retry-After, but the Unix time at which its next window begins.
Duration requested_wait(const HttpReply& reply) {
  Duration wait = reply.retry_after();
  if (wait == Duration(0) && reply.header("Fastly-RateLimit-Remaining") == "0") {
    const auto reset = parse_number<std::uint32_t>(reply.header("Fastly-RateLimit-Reset"));
    wait = std::chrono::seconds(reset.value_or(0) - std::time(nullptr));
  }
  return std::clamp<Duration>(wait, Duration(0), std::chrono::hours(1));
}

}  // namespace

PurgeFailure::PurgeFailure(Cause cause, const HttpReply& reply, std::string_view detail)
    : PurgeFailure(cause,
                   fmt::format("HTTP {}{}{}", reply.status, detail.empty() ? "" : ": ", detail),
                   requested_wait(reply)) {}

std::string_view cause_name(PurgeFailure::Cause cause) {
  return kPurgeFailureCauses.at(static_cast<std::size_t>(cause));
}

PurgeFailure::Cause cause_of_status(int status) {
  if (status == 401 || status == 403) return PurgeFailure::Cause::kCredentials;
  if (status == 429) return PurgeFailure::Cause::kRateLimited;
  if (status == 400 || status == 413 || status == 422 || status == 431) {
    return PurgeFailure::Cause::kRefused;
  }
  return PurgeFailure::Cause::kUnavailable;
}

OutgoingRequest json_post(std::string url, const Json& body, HttpHeaders headers) {
  headers.emplace_back("Content-Type", "application/json");
  headers.emplace_back("Accept", "application/json");
  return {.method = "POST",
          .url = std::move(url),
          .headers = std::move(headers),
          .body = json_text(body)};
}

Json reply_member(const HttpReply& reply, const std::string& pointer) try {
  return parse_json(reply.body).at(Json::json_pointer(pointer));
} catch (const std::exception&) {
  return nullptr;
}

std::string reply_text(const HttpReply& reply, const std::string& pointer) {
  const Json value = reply_member(reply, pointer);
  return value.is_string() ? value.get<std::string>() : "";
}

}  // namespace edgelink
