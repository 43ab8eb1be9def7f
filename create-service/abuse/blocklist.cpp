#include "create-service/abuse/blocklist.hpp"

#include <algorithm>
#include <bit>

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

void sort_without_repeats(std::vector<std::uint64_t>& hashes) {
  std::sort(hashes.begin(), hashes.end());
  hashes.erase(std::unique(hashes.begin(), hashes.end()), hashes.end());
}

std::vector<std::uint64_t> parameter_hashes(std::string_view query) {
  std::vector<std::uint64_t> hashes;
  while (!query.empty()) {
    std::string parameter = fully_decoded(take_until(query, '&'));
    std::replace(parameter.begin(), parameter.end(), '+', ' ');
    if (!parameter.empty()) hashes.push_back(hash_bytes(parameter, 0));
  }
  sort_without_repeats(hashes);
  return hashes;
}

// A path and query as hashes that their equivalent spellings share, since servers commonly decode
// escapes, merge slashes, resolve dots and take parameters in any order.
struct UrlHashes {
  struct Reading {
    bool ignores_case = false;
    bool semicolon_ends_segment = false;
  };

  UrlHashes(std::uint64_t host_hash, std::string_view path_and_query, Reading reading);

  std::uint64_t path = 0;  // the same with or without a final '/'
  // Each path on the way there, but the root. Not every server follows an escaped "..", so a folder
  // that is left by one counts too.
  std::vector<std::uint64_t> visited;
  std::vector<std::uint64_t> parents;     // of `path`, from the root down
  std::vector<std::uint64_t> parameters;  // sorted, each once
  bool is_folder = false;                 // not the root, ends in '/', and has no parameters
};

UrlHashes::UrlHashes(std::uint64_t host_hash, std::string_view path_and_query, Reading reading) {
  const std::string lower = reading.ignores_case ? ascii_lower(path_and_query) : "";
  if (reading.ignores_case) path_and_query = lower;
  std::string decoded = fully_decoded(take_until(path_and_query, '?'));
  std::replace(decoded.begin(), decoded.end(), '\\', '/');
  parameters = parameter_hashes(path_and_query);

  std::vector<std::uint64_t> trail{hash_bytes("/", host_hash)};
  for (std::string_view rest = decoded; !rest.empty();) {
    std::string_view segment = take_until(rest, '/');
    if (reading.semicolon_ends_segment) segment = segment.substr(0, segment.find(';'));
    if (segment == "..") {
      if (trail.size() > 1) trail.pop_back();
    } else if (!segment.empty() && segment != ".") {
      trail.push_back(hash_bytes(segment, trail.back()));
      visited.push_back(trail.back());
    }
  }
  path = trail.back();
  is_folder = trail.size() > 1 && decoded.ends_with('/') && parameters.empty();
  trail.pop_back();
  parents = std::move(trail);
}

// The hash of an entry's host, which seeds those of its path. It differs for an exception, and for
// an entry that ignores case or names a port or fragment, so each kind needs a lookup of its own.
std::uint64_t site_hash(const BlocklistEntry& entry) {
  const std::uint64_t kind =
      entry.port * 4U + (entry.is_exception ? 2 : 0) + (entry.ignores_case ? 1 : 0);
  return hash_bytes(entry.host, entry.fragment.empty() ? kind : hash_bytes(entry.fragment, kind));
}

// Beside its entries, a list stores facts about hosts, paths and sets of parameters. Each is stored
// as the hash of its subject XOR one of these.
constexpr std::uint64_t kHasPaths = 0x2AAAA;  // the host has entries for single pages
constexpr std::uint64_t kIsFolder = 0x15555;  // the path's entry covers everything beneath it
constexpr std::uint64_t kHasEntryBeneath = 0x30F0F;  // an entry without parameters is beneath it
constexpr std::uint64_t kHasQueryBeneath = 0x0F0F0;  // an entry with parameters is beneath it
constexpr std::uint64_t kNeedsMoreParameters = 0x33333;  // an entry has these, and further ones

std::uint64_t with_parameter(std::uint64_t step, std::uint64_t parameter) {
  return hash_bytes("?", step ^ parameter);
}

// Hands over what an entry is stored as.
template <typename OnHash>
void for_hashes_of(const BlocklistEntry& entry, const OnHash& on_hash) {
  if (entry.is_whole_host()) return on_hash(site_hash(entry));
  on_hash(site_hash({.host = entry.host, .is_exception = entry.is_exception}) ^ kHasPaths);
  const UrlHashes url(site_hash(entry), entry.path_and_query, {.ignores_case = entry.ignores_case});
  for (const std::uint64_t parent : url.parents) {
    on_hash(parent ^ (url.parameters.empty() ? kHasEntryBeneath : kHasQueryBeneath));
  }
  std::uint64_t step = url.path;
  for (const std::uint64_t parameter : url.parameters) {
    if (step != url.path) on_hash(step ^ kNeedsMoreParameters);
    step = with_parameter(step, parameter);
  }
  on_hash(url.is_folder ? step ^ kIsFolder : step);
}

// What a list is asked about a URL: whether it covers that page, every path beneath it, or any one.
enum class Extent { kPage, kAllBeneath, kAnyBeneath, kAnyBeneathWithQuery };

bool lists_url(const Blocklist& list, const UrlHashes& url, Extent extent) {
  const auto is_listed_folder = [&](std::uint64_t path) { return list.contains(path ^ kIsFolder); };
  if (std::ranges::any_of(url.visited, is_listed_folder)) return true;
  if (extent == Extent::kAllBeneath) return false;
  if (extent != Extent::kPage) {
    return list.contains(url.path ^ kHasEntryBeneath) ||
           (extent == Extent::kAnyBeneathWithQuery && list.contains(url.path ^ kHasQueryBeneath));
  }
  if (list.contains(url.path)) return true;
  // Looks for an entry all of whose parameters the URL has, among any others.
  std::vector<std::uint64_t> steps{url.path};
  for (const std::uint64_t parameter : url.parameters) {
    for (std::size_t i = 0, reached = steps.size(); i < reached; ++i) {
      const std::uint64_t next = with_parameter(steps[i], parameter);
      if (list.contains(next)) return true;
      if (list.contains(next ^ kNeedsMoreParameters)) steps.push_back(next);
    }
  }
  return false;
}

// Whether an entry like `wanted`, with any path, covers that path.
bool lists_path(const Blocklist& list, const BlocklistEntry& wanted, std::string_view path,
                Extent extent) {
  const std::uint64_t site = site_hash(wanted);
  // Some servers ignore what follows a ';' in a segment, and others do not.
  return lists_url(list, {site, path, {wanted.ignores_case, false}}, extent) ||
         (path.find(';') != path.npos &&
          lists_url(list, {site, path, {wanted.ignores_case, true}}, extent));
}

std::optional<std::string_view> covering_host(const Blocklist& list, const TargetParts& target,
                                              bool is_exception, Extent extent) {
  for (std::string_view host = target.host; !host.empty(); take_until(host, '.')) {
    const std::uint64_t site = site_hash({.host = host, .is_exception = is_exception});
    if (list.contains(site)) return host;
    if (!list.contains(site ^ kHasPaths)) continue;
    const auto lists = [&](BlocklistEntry wanted) {
      wanted.host = host;
      wanted.is_exception = is_exception;
      return lists_path(list, wanted, target.path_and_query, extent);
    };
    if (lists({}) || lists({.ignores_case = true})) return host;
    if (host != target.host || (target.default_port && target.fragment.empty())) continue;
    if (lists({.port = target.port}) || lists({.fragment = target.fragment}) ||
        lists({.port = target.port, .fragment = target.fragment})) {
      return host;
    }
  }
  return std::nullopt;
}

}  // namespace

Blocklist::Blocklist(const std::function<void(const OnBlocklistEntry&)>& fill,
                     const Blocklist* earlier) {
  if (earlier != nullptr) hashes_.reserve(earlier->hashes_.size() / 4 * 5);
  fill([this](const BlocklistEntry& entry) {
    ++entries_;
    for_hashes_of(entry, [&](std::uint64_t hash) {
      hashes_.push_back(hash);
      if (entry.is_exception) exceptions_ += hash;
    });
  });
  sort_without_repeats(hashes_);
  hashes_.shrink_to_fit();
  filter_.resize(std::bit_ceil(hashes_.size() / 4 + 1));
  for (const std::uint64_t hash : hashes_) {
    filter_[word_of(hash)] |= bits_of(hash);
    digest_ += hash;
  }
}

std::optional<std::string_view> Blocklist::match(const TargetParts& target,
                                                 Forwarding forwarding) const {
  if (entries_ == 0) return std::nullopt;
  const auto blocking_host = [&](Extent listed, Extent excepted) {
    const std::optional<std::string_view> host = covering_host(*this, target, false, listed);
    return host && !covering_host(*this, target, true, excepted) ? host : std::nullopt;
  };
  const std::optional<std::string_view> host = blocking_host(Extent::kPage, Extent::kPage);
  if (host || !forwarding.path) return host;
  const bool may_have_query =
      forwarding.query || target.path_and_query.find('?') != std::string_view::npos;
  return blocking_host(may_have_query ? Extent::kAnyBeneathWithQuery : Extent::kAnyBeneath,
                       Extent::kAllBeneath);
}

bool Blocklist::has(const BlocklistEntry& entry) const {
  bool has_all = true;
  for_hashes_of(entry, [&](std::uint64_t hash) { has_all = has_all && contains(hash); });
  return has_all;
}

}  // namespace edgelink
