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

namespace edgelink {

class Settings;

struct BlocklistMatch {
  std::string_view file;
  std::string_view host;
};

// What reloads have added, which existing links must be checked against.
struct BlocklistGains {
  static constexpr std::size_t kMaxHosts = 10'000;

  std::set<std::string> hosts;
  bool too_many = false;  // then `hosts` is empty

  void add(std::string_view host);
  void add(const BlocklistGains& more);
  bool empty() const { return hosts.empty() && !too_many; }
};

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
    std::uint64_t digest = 0;
  };

  void load(File& file, bool note_gains);

  Blocklist allowed_;
  std::vector<File> files_;
  std::int64_t first_digest_ = 0;
  BlocklistGains gains_;
  mutable std::shared_mutex mutex_;  // guards gains_, and each file's list and digest
};

}  // namespace edgelink
