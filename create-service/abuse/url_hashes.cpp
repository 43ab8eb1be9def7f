#include "create-service/abuse/url_hashes.hpp"

#include <algorithm>
#include <string>

#include "common/hash.hpp"
#include "common/text.hpp"

namespace edgelink {
namespace {

// Until no escape is left, in one pass: "%2561" becomes "a".
std::string fully_decoded(std::string_view text) {
  std::string decoded;
  decoded.reserve(text.size());
  for (const char c : text) {
    decoded += c;
    while (decoded.size() >= 3 && decoded[decoded.size() - 3] == '%') {
      const auto byte =
          parse_number<unsigned char>(std::string_view(decoded).substr(decoded.size() - 2), 16);
      if (!byte) break;
      decoded.resize(decoded.size() - 2);
      decoded.back() = static_cast<char>(*byte);
    }
  }
  return decoded;
}

std::vector<std::uint64_t> parameter_hashes(std::string_view query) {
  std::vector<std::uint64_t> hashes;
  while (!query.empty()) {
    std::string parameter = fully_decoded(take_until(query, '&'));
    std::replace(parameter.begin(), parameter.end(), '+', ' ');
    if (!parameter.empty()) hashes.push_back(hash_bytes(parameter, 0));
  }
  std::sort(hashes.begin(), hashes.end());
  hashes.erase(std::unique(hashes.begin(), hashes.end()), hashes.end());
  return hashes;
}

}  // namespace

UrlHashes::UrlHashes(std::uint64_t host_hash, std::string_view path_and_query,
                     Semicolons semicolons) {
  std::string decoded = fully_decoded(take_until(path_and_query, '?'));
  std::replace(decoded.begin(), decoded.end(), '\\', '/');
  parameters = parameter_hashes(path_and_query);

  std::vector<std::uint64_t> trail{hash_bytes("/", host_hash)};
  for (std::string_view rest = decoded; !rest.empty();) {
    std::string_view segment = take_until(rest, '/');
    if (semicolons == Semicolons::kEndSegment) segment = segment.substr(0, segment.find(';'));
    if (segment == "..") {
      if (trail.size() > 1) trail.pop_back();
    } else if (!segment.empty() && segment != ".") {
      trail.push_back(hash_bytes(segment, trail.back()));
      visited.push_back(trail.back());
    }
  }
  path = trail.back();
  is_folder = trail.size() > 1 && decoded.ends_with('/') && parameters.empty();
}

}  // namespace edgelink
