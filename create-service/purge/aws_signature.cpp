#include "create-service/purge/aws_signature.hpp"

#include <map>
#include <string>

#include "common/text.hpp"
#include "create-service/base/crypto.hpp"

namespace edgelink {

void AwsSigner::sign(OutgoingRequest& request, Time now) const {
  std::string_view path = request.url;
  path.remove_prefix(path.find("//") + 2);
  const std::string_view host = take_until(path, '/');
  std::string timestamp = format_rfc3339(std::chrono::floor<std::chrono::seconds>(now));
  std::erase_if(timestamp, [](char c) { return c == '-' || c == ':'; });

  request.headers.emplace_back("Host", host);
  request.headers.emplace_back("X-Amz-Date", timestamp);
  if (!session_token.empty()) request.headers.emplace_back("X-Amz-Security-Token", session_token);

  std::map<std::string, std::string_view> sorted;
  for (const auto& [name, value] : request.headers) {
    sorted.emplace(ascii_lower(name), trimmed(value));
  }
  std::string canonical = request.method + "\n/" + percent_encoded(path, "/") + "\n\n";
  std::string names;
  for (const auto& [name, value] : sorted) {
    canonical.append(name).append(":").append(value).append("\n");
    names.append(names.empty() ? "" : ";").append(name);
  }
  canonical += "\n" + names + "\n" + to_hex(sha256(request.body));

  std::string key = "AWS4" + std::string(secret_access_key);
  std::string scope;
  const std::string_view date = std::string_view(timestamp).substr(0, 8);
  for (const std::string_view part : {date, region, service, std::string_view("aws4_request")}) {
    key = hmac_sha256(key, part);
    scope.append(scope.empty() ? "" : "/").append(part);
  }
  const std::string text =
      "AWS4-HMAC-SHA256\n" + timestamp + "\n" + scope + "\n" + to_hex(sha256(canonical));
  request.headers.emplace_back(
      "Authorization", "AWS4-HMAC-SHA256 Credential=" + std::string(access_key_id) + "/" + scope +
                           ", SignedHeaders=" + names +
                           ", Signature=" + to_hex(hmac_sha256(key, text)));
}

}  // namespace edgelink
