#include "tools/cli/edge_requests.hpp"

#include <algorithm>
#include <atomic>
#include <boost/url/parse.hpp>
#include <future>

#include "common/text.hpp"
#include "create-service/base/urls/target_url.hpp"
#include "tools/cli/command.hpp"

namespace edgelink {

void check_edge_url(const std::string& edge) {
  const auto url = boost::urls::parse_absolute_uri(edge);
  if (!url || (url->scheme() != "http" && url->scheme() != "https") || !url->has_authority() ||
      url->has_userinfo() || url->encoded_target().size() > 1 || url->has_query()) {
    throw UsageError("an edge's URL is its scheme, host and port, such as http://10.0.0.5:8080");
  }
}

OutgoingRequest head_request(const std::string& edge, const std::string& short_url) {
  const TargetParts link = split_target(short_url);
  const std::string port = link.default_port ? "" : ':' + std::to_string(link.port);
  return {.method = "HEAD",
          .url = std::string(trimmed(edge, "/")).append(link.path_and_query),
          .headers = {{"Host", std::string(link.host) + port}}};
}

void share_among_threads(std::size_t threads, std::size_t count,
                         const std::function<void(std::size_t thread, std::size_t item)>& work) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> running(threads);
  for (std::size_t thread = 0; thread < threads; ++thread) {
    running[thread] = std::async(std::launch::async, [&, thread] {
      for (std::size_t item = next++; item < count; item = next++) {
        work(thread, item);
      }
    });
  }
  std::ranges::for_each(running, &std::future<void>::get);
}

}  // namespace edgelink
