#include "create-service/abuse/blocklist.hpp"

#include <algorithm>
#include <numeric>

#include "common/hash.hpp"
#include "common/text.hpp"
#include "create-service/abuse/url_hashes.hpp"

namespace edgelink {
namespace {

// Stored for a host that has entries for single addresses, so other hosts' paths are never hashed.
std::uint64_t paths_marker(std::uint64_t host_hash) {
  return host_hash ^ 0x2AAAA;
}

// Stored for an entry that covers everything beneath its path.
std::uint64_t folder_marker(std::uint64_t path_hash) {
  return path_hash ^ 0x15555;
}

// Stored for each step of an entry's parameters short of the last.
std::uint64_t more_parameters_marker(std::uint64_t step) {
  return step ^ 0x33333;
}

std::uint64_t with_parameter(std::uint64_t step, std::uint64_t parameter) {
  return hash_bytes("?", step ^ parameter);
}

// Hands over what an entry is stored as.
template <typename OnHash>
void for_hashes_of(BlocklistEntry entry, const OnHash& on_hash) {
  const std::uint64_t host_hash = hash_bytes(entry.host, 0);
  if (entry.path_and_query == "/") return on_hash(host_hash);
  on_hash(paths_marker(host_hash));
  const UrlHashes url(host_hash, entry.path_and_query);
  std::uint64_t step = url.path;
  for (const std::uint64_t parameter : url.parameters) {
    if (step != url.path) on_hash(more_parameters_marker(step));
    step = with_parameter(step, parameter);
  }
  on_hash(url.is_folder ? folder_marker(step) : step);
}

bool lists_url(const HashSet& hashes, const UrlHashes& url) {
  const auto is_listed_folder = [&](std::uint64_t path) {
    return hashes.contains(folder_marker(path));
  };
  if (hashes.contains(url.path) ||
      std::any_of(url.visited.begin(), url.visited.end(), is_listed_folder)) {
    return true;
  }
  // Looks for an entry all of whose parameters the URL has, among any others.
  std::vector<std::uint64_t> steps{url.path};
  for (const std::uint64_t parameter : url.parameters) {
    for (std::size_t i = 0, reached = steps.size(); i < reached; ++i) {
      const std::uint64_t next = with_parameter(steps[i], parameter);
      if (hashes.contains(next)) return true;
      if (hashes.contains(more_parameters_marker(next))) steps.push_back(next);
    }
  }
  return false;
}

}  // namespace

void Blocklist::Builder::add(BlocklistEntry entry) {
  ++entries_;
  for_hashes_of(entry, [this](std::uint64_t hash) { hashes_.push_back(hash); });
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
  if (lists_url(hashes_, {host_hash, path_and_query})) return true;
  // Some servers ignore what follows a ';' in a segment, and others do not.
  return path_and_query.find(';') != path_and_query.npos &&
         lists_url(hashes_, {host_hash, path_and_query, UrlHashes::Semicolons::kEndSegment});
}

bool Blocklist::has(BlocklistEntry entry) const {
  bool has_all = true;
  for_hashes_of(entry, [&](std::uint64_t hash) { has_all = has_all && hashes_.contains(hash); });
  return has_all;
}

std::uint64_t Blocklist::digest() const {
  return std::accumulate(hashes_.sorted().begin(), hashes_.sorted().end(), std::uint64_t{0});
}

}  // namespace edgelink
