#include "tools/cli/edge_requests.hpp"

#include <boost/url/parse.hpp>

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

}  // namespace edgelink
