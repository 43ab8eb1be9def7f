#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "common/link_record.hpp"
#include "tools/cli/edge_requests.hpp"
#include "tools/import/import_run.hpp"
#include "tools/import/remote/remote.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kConnections = 4;
constexpr int kMaxFailures = 20;

// The request names no system and no language, but it has a device class and may have a country.
bool may_lead_to(const Link& link, std::string_view location) {
  return location == link.url ||
         std::any_of(link.rules.begin(), link.rules.end(), [&](const Rule& rule) {
           return rule.url == location && rule.os.empty() && rule.language.empty();
         });
}

// What the edge should have answered; empty if it did.
std::string expected_answer(const Link& link, const Domain* domain, const HttpReply& reply) {
  const Time now = current_time();
  const auto fallback =
      link.expired_url || domain == nullptr ? link.expired_url : domain->expired_url;
  if (is_gone(link, now) && !link.disabled_at && fallback) {
    return reply.header("Location") == *fallback ? "" : "a redirect to " + *fallback;
  }
  if (is_gone(link, now)) return reply.status == 410 ? "" : "410";
  if (link.starts_at > now) return reply.status == 404 ? "" : "404 until its start";
  if (is_redirect_status(reply.status) && link.status.value_or(reply.status) == reply.status &&
      may_lead_to(link, reply.header("Location"))) {
    return {};
  }
  return (link.status ? std::to_string(*link.status) : "a redirect") + " to " + link.url;
}

// Empty if the edge answers as the row says.
std::string difference(const ImportRun& run, const Link& link, const std::string& short_url,
                       const HttpReply& reply) {
  if (!reply.header("Edgelink-Fallback").empty()) {
    return short_url + " is answered by the old system";
  }
  const std::string expected = expected_answer(link, run.domains.find(link.domain), reply);
  if (expected.empty()) return {};
  const std::string_view location = reply.header("Location");
  return fmt::format("{} answers {}{}{}, instead of {}", short_url, reply.status,
                     location.empty() ? "" : " to ", location, expected);
}

}  // namespace

void verify_batch(ImportRun& run, Batch& batch) {
  HttpClient client;
  std::atomic<int> failures = 0;
  std::vector<std::string> differences(batch.links.size());
  const auto ask = [&](std::size_t /*thread*/, std::size_t i) {
    const Link& link = batch.links[i].link;
    const std::string short_url = run.domains.short_url({link.domain, batch.links[i].printed_code});
    OutgoingRequest request = head_request(run.choices.edge, short_url);
    // During a cut-over, the old system would answer for a missing link, and might count a click.
    request.headers.emplace_back("Edgelink-No-Fallback", "1");
    const HttpReply reply = send_with_retries(client, request);
    if ((reply.status >= 500 || reply.status == 429) && ++failures >= kMaxFailures) {
      throw InputError(fmt::format("the edge keeps answering {}", reply.status));
    }
    differences[i] = difference(run, link, short_url, reply);
  };
  try {
    share_among_threads(kConnections, differences.size(), ask);
  } catch (const HttpError& error) {
    throw InputError(std::string("cannot reach the edge: ") + error.what());
  }
  for (std::size_t i = 0; i < differences.size(); ++i) {
    if (differences[i].empty()) {
      ++run.counts.unchanged;
    } else {
      batch.reject(batch.links[i], std::move(differences[i]));
    }
  }
}

}  // namespace edgelink
