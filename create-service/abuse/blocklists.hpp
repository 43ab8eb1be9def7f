#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/abuse/blocklist.hpp"
#include "create-service/links/link_row.hpp"

namespace edgelink {

class Settings;

struct BlocklistMatch {
  std::string_view file;
  std::string_view host;
};

// The first match that any of a link's targets has on a Blocklist, or on Blocklists.
auto match_targets(const Link& link, const auto& list) -> decltype(list.match({})) {
  const std::vector<std::string_view> targets = link.targets();
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const bool is_fallback = link.expired_url && i + 1 == targets.size();  // it forwards nothing
    const Forwarding forwarding{link.forward_path && !is_fallback, link.forward_query};
    if (const auto match = list.match(split_target(targets[i]), forwarding)) return match;
  }
  return std::nullopt;
}

// The hosts that reloads have added entries for, whose stored links must be checked again.
// kEveryHost is among them if they are too many to list, or not known.
using BlocklistGains = std::set<std::string>;
inline constexpr const char* kEveryHost = "";
inline constexpr std::size_t kMaxGainedHosts = 10'000;

// The files of `abuse.blocklists`, less `abuse.allowed_hosts`.
class Blocklists {
 public:
  // Reads every file. Throws BadSetting.
  explicit Blocklists(const Settings& settings);

  std::optional<BlocklistMatch> match(const TargetParts& target, Forwarding forwarding = {}) const;
  bool is_allowed(const TargetParts& target) const { return allowed_.match(target).has_value(); }

  // Rereads each file that has changed and then stood still since the previous call. One that
  // cannot be read keeps its entries. For one thread.
  void reload_changed();

  // Each names the entries in use, now or at start, in a way that instances can compare.
  std::int64_t digest() const;
  std::int64_t first_digest() const { return first_digest_; }
  bool is_configured() const { return !files_.empty(); }

  BlocklistGains take_gains();

 private:
  struct File {
    std::string path;
    std::string stamp_read;
    std::string stamp_seen;
    Blocklist list;
  };

  void load(File& file, bool note_gains);

  Blocklist allowed_;
  std::vector<File> files_;
  std::int64_t first_digest_ = 0;
  BlocklistGains gains_;
  mutable std::shared_mutex mutex_;  // guards gains_, and each file's list
};

}  // namespace edgelink
