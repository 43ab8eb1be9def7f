#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <string_view>
#include <utility>
#include <vector>

#include "common/link_record.hpp"
#include "create-service/base/files/input_stream.hpp"
#include "tools/cli/edge_requests.hpp"
#include "tools/import/batch.hpp"
#include "tools/import/remote/remote.hpp"
#include "tools/import/text/cells.hpp"

namespace edgelink {
namespace {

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

class EdgeVerifier final : public BatchSink {
 public:
  EdgeVerifier(std::string edge, const Domains& domains)
      : edge_(std::move(edge)), domains_(domains) {}

  std::string difference(RetryingClient& client, const ImportedLink& imported) {
    const std::string short_url = domains_.short_url({imported.link.domain, imported.printed_code});
    OutgoingRequest request = head_request(edge_, short_url);
    // During a cut-over, the old system would answer for a missing link, and might count a click.
    request.headers.emplace_back("Edgelink-No-Fallback", "1");
    const HttpReply reply = client.send(request);
    if ((reply.status >= 500 || reply.status == 429) && ++failures_ >= kMaxFailures) {
      throw InputError(fmt::format("the edge keeps answering {}", reply.status));
    }
    if (!reply.header("Edgelink-Fallback").empty()) {
      return short_url + " is answered by the old system";
    }
    const std::string expected =
        expected_answer(imported.link, domains_.find(imported.link.domain), reply);
    if (expected.empty()) return {};
    const std::string_view location = reply.header("Location");
    return fmt::format("{} answers {}{}{}, instead of {}", short_url, reply.status,
                       location.empty() ? "" : " to ", location, expected);
  }

  void take(Batch& batch, ImportCounts& counts) override {
    std::vector<std::string> differences(batch.links.size());
    try {
      share_among_threads(clients_.size(), differences.size(),
                          [&](std::size_t thread, std::size_t i) {
                            differences[i] = difference(clients_[thread], batch.links[i]);
                          });
    } catch (const HttpError& error) {
      throw InputError(std::string("cannot reach the edge: ") + error.what());
    }
    for (std::size_t i = 0; i < differences.size(); ++i) {
      if (differences[i].empty()) {
        ++counts.unchanged;
      } else {
        batch.reject(batch.links[i], std::move(differences[i]));
      }
    }
  }

 private:
  std::string edge_;
  const Domains& domains_;
  std::array<RetryingClient, 4> clients_;  // one for each connection
  std::atomic<int> failures_ = 0;
};

}  // namespace

std::unique_ptr<BatchSink> edge_verifier(std::string edge, const Domains& domains) {
  return std::make_unique<EdgeVerifier>(std::move(edge), domains);
}

}  // namespace edgelink
