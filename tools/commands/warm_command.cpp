#include <fmt/format.h>

#include <atomic>

#include "common/link_record.hpp"
#include "create-service/base/files/progress.hpp"
#include "create-service/base/http_client.hpp"
#include "create-service/clicks/link_clicks.hpp"
#include "create-service/links/domains/domains.hpp"
#include "create-service/postgres/postgres.hpp"
#include "tools/cli/edge_requests.hpp"
#include "tools/commands/commands.hpp"

namespace edgelink {
namespace {

constexpr std::int64_t kMaxWarmLinks = 10'000'000;
constexpr std::size_t kWarmConnections = 8;
constexpr std::size_t kMaxWarmFailures = 20;

bool warm_edge(const Domains& domains, const std::string& edge, const std::vector<LinkKey>& keys) {
  HttpClient client;
  std::atomic<std::size_t> loaded = 0;
  std::atomic<std::size_t> failures = 0;
  std::string first_fault;
  Progress progress("links", keys.size());
  share_among_threads(kWarmConnections, keys.size(), [&](std::size_t thread, std::size_t i) {
    if (failures >= kMaxWarmFailures) return;
    const OutgoingRequest request = head_request(edge, domains.short_url(keys[i]));
    try {
      const int status = client.send(request).status;
      if (!is_redirect_status(status) && status != 410)
        throw HttpError(fmt::format("{} answered {}", request.url, status));
      ++loaded;
    } catch (const HttpError& error) {
      if (failures++ == 0) first_fault = error.what();
    }
    if (thread == 0) progress.update(i, i);
  });
  progress.clear();
  fmt::print("{}: loaded {} of {} links\n", edge, loaded.load(), keys.size());
  if (failures > 0) fmt::print(stderr, "{}: {}\n", edge, printable(first_fault));
  return failures == 0;
}

std::size_t warm_redis(Service& service, std::span<const LinkKey> keys) {
  constexpr std::size_t kLinksAtOnce = 10'000;
  Progress progress("links", keys.size());
  std::size_t written = 0;
  for (std::size_t done = 0; done < keys.size(); done += kLinksAtOnce) {
    progress.update(done, done);
    written += service.record_writer().write(
        keys.subspan(done, std::min(kLinksAtOnce, keys.size() - done)));
  }
  return written;
}

void run_warm(Service& service, const Arguments& arguments) {
  const std::vector<std::string>& edges = arguments.list("EDGE_URL");
  for (const std::string& edge : edges) {
    check_edge_url(edge);
  }
  const bool has_redis = service.redis() != nullptr;
  if (!has_redis && edges.empty()) {
    throw UsageError("there is nothing to warm: set redis, or give an edge's URL");
  }

  const Domains& domains = service.domains();
  const Result links = live_links_by_clicks(
      service.database(), arguments.integer("--links", 1, kMaxWarmLinks),
      arguments.has("--since") ? std::optional(arguments.duration("--since")) : std::nullopt);
  std::vector<LinkKey> keys;
  for (const Row link : links) {
    if (domains.find(link.text(0)) != nullptr) keys.push_back({link.text(0), link.text(1)});
  }
  if (has_redis) fmt::print("Redis: loaded {} links\n", warm_redis(service, keys));
  bool all_loaded = true;
  for (const std::string& edge : edges) {
    all_loaded = warm_edge(domains, edge, keys) && all_loaded;
  }
  if (!all_loaded) throw ExitStatus{1};
}

}  // namespace

Command warm_command() {
  return {
      .name = "warm",
      .summary = "Load the most clicked links into Redis and into new edges.",
      .details =
          "Edges are sent HEAD requests, which are not counted as clicks. An edge is "
          "given up after 20 failures.",
      .options = {{.name = "EDGE_URL",
                   .help = "An edge's own address, such as http://10.0.0.5:8080.",
                   .repeats = true},
                  {.name = "--links",
                   .value = "N",
                   .help = "How many links to load.",
                   .fallback = "100000"},
                  {.name = "--since",
                   .value = "DURATION",
                   .help = "Rank by the clicks of the days since then, such as 7d, not by all."}},
      .run = run_warm};
}

}  // namespace edgelink
