#include "create-service/cdn/vendor.hpp"

#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>
#include <ctime>

#include "common/text.hpp"
#include "create-service/base/json.hpp"

namespace edgelink {
namespace {

constexpr std::int64_t kLongestRetryAfterSeconds = 3600;

// Retry-After is a number of seconds or a date. Fastly gives the time of its next window instead.
Duration requested_wait(const HttpReply& reply) {
  const std::string retry_after(reply.header("Retry-After"));
  std::int64_t seconds = 0;
  if (const auto number = parse_number<std::int64_t>(retry_after)) {
    seconds = *number;
  } else if (!retry_after.empty()) {
    seconds = curl_getdate(retry_after.c_str(), nullptr) - std::time(nullptr);
  } else if (reply.header("Fastly-RateLimit-Remaining") == "0") {
    seconds = parse_number<std::uint32_t>(reply.header("Fastly-RateLimit-Reset")).value_or(0) -
              std::time(nullptr);
  }
  return std::chrono::seconds(std::clamp<std::int64_t>(seconds, 0, kLongestRetryAfterSeconds));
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
