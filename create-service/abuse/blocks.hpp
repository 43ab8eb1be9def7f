#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// How often each process looks for changed blocks and blocklists.
inline constexpr Duration kPolicyRefreshInterval{500};

// No link may lead to this host or its subdomains, or be made for this owner.
struct Block {
  std::int64_t id = 0;
  std::string kind;  // "host" or "owner"
  std::string subject;
  std::string reason;
  std::string blocked_by;
  Time created_at;

  static Block from_row(const Row& row);

  // The `disabled_by` of the links that it disabled.
  std::string actor() const { return "block:" + kind + ":" + subject; }
};

std::vector<Block> all_blocks(Database& database);

// Returns it as stored. A block that exists keeps its reason, unless another is given.
Block store_block(Database& database, const Block& block);

// Returns whether there was one.
bool delete_block(Database& database, const Block& block);

// This process's copy of the blocks. The first question reads them, and
// throws Unavailable if it cannot.
class Blocks {
 public:
  explicit Blocks(Database& database) : database_(database) {}

  std::optional<Block> on_host(std::string_view host);
  std::optional<Block> on_owner(std::string_view owner);

  // Reads them again if they have changed.
  void refresh();
  bool is_loaded() const { return count_ >= 0; }

 private:
  using BySubject = std::map<std::string, Block, std::less<>>;

  bool has_any();

  Database& database_;
  std::mutex refreshing_;
  std::string version_;
  std::atomic<std::int64_t> count_ = -1;
  std::shared_mutex mutex_;
  BySubject hosts_;
  BySubject owners_;
};

}  // namespace edgelink
