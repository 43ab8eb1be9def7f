#include "create-service/abuse/blocklist.hpp"

#include <numeric>
#include <string>

#include "common/hash.hpp"
#include "common/text.hpp"

namespace edgelink {
namespace {

// Stored for a host that has entries for single addresses, so other hosts' paths are never hashed.
std::uint64_t paths_marker(std::uint64_t host_hash) {
  return host_hash ^ 0x2AAAA;
}

std::uint64_t entry_hash(BlocklistEntry entry) {
  const std::uint64_t host_hash = hash_bytes(entry.host, 0);
  if (entry.path_and_query == "/") return host_hash;
  // Decoded, so that escaping a letter does not get round the list.
  return hash_bytes(percent_decoded(entry.path_and_query), host_hash);
}

}  // namespace

void Blocklist::Builder::add(BlocklistEntry entry) {
  ++entries_;
  hashes_.push_back(entry_hash(entry));
  if (entry.path_and_query != "/") hashes_.push_back(paths_marker(hash_bytes(entry.host, 0)));
}

Blocklist Blocklist::Builder::finish() && {
  Blocklist list;
  list.hashes_ = HashSet(std::move(hashes_));
  list.entries_ = entries_;
  return list;
}

std::optional<std::string_view> Blocklist::match(const TargetParts& target) const {
  if (entries_ == 0) return std::nullopt;
  for (std::string_view host = target.host; !host.empty(); take_until(host, '.')) {
    const std::uint64_t hash = hash_bytes(host, 0);
    if (hashes_.contains(hash) ||
        (hashes_.contains(paths_marker(hash)) && covers_path(hash, target.path_and_query))) {
      return host;
    }
  }
  return std::nullopt;
}

bool Blocklist::covers_path(std::uint64_t host_hash, std::string_view path_and_query) const {
  const std::string decoded = percent_decoded(path_and_query);
  const auto listed_up_to = [&](std::size_t length) {
    return hashes_.contains(hash_bytes(std::string_view(decoded).substr(0, length), host_hash));
  };
  // An entry also covers what adds a query or more parameters to it.
  for (std::size_t i = 1; i < decoded.size(); ++i) {
    if (decoded[i] == '/' && listed_up_to(i + 1)) return true;
    if ((decoded[i] == '?' || decoded[i] == '&') && listed_up_to(i)) return true;
  }
  return listed_up_to(decoded.size());
}

bool Blocklist::has(BlocklistEntry entry) const {
  return hashes_.contains(entry_hash(entry));
}

std::uint64_t Blocklist::digest() const {
  return std::accumulate(hashes_.sorted().begin(), hashes_.sorted().end(), std::uint64_t{0});
}

}  // namespace edgelink
