#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/domain_list.hpp"
#include "common/link_key.hpp"

namespace edgelink {

// One process's index of the short domains. The list itself is in shared memory, so that one worker
// can read it for all, and so that a reload during an outage keeps it.
//
// There is no lock. A process copies the list when its checksum changes, and keeps its former copy
// if the new one does not match. So a writer may die anywhere, and the next one repairs the list.
class DomainTable {
 public:
  // Its texts last until the next refresh().
  struct Domain {
    std::string_view key;   // as in a LinkKey
    std::string_view host;  // its own name, and not an alias
    bool ignores_case = false;
    std::string_view root_url, not_found_url, expired_url;  // empty if it has none
  };

  // Room for the longest list. Pages that the list does not reach are never touched.
  static constexpr std::size_t kBytes = 64 + kMaxDomainListBytes;

  // `memory` is kBytes long, and begins as zeros.
  explicit DomainTable(std::span<std::byte> memory) noexcept
      : shared_(*reinterpret_cast<SharedList*>(memory.data())) {}

  // Replaces the list for every process. False if it does not fit.
  bool publish(std::string_view list) noexcept;
  // Takes up the latest list. False if there is none yet.
  bool refresh();
  const std::string& list() const noexcept { return list_; }

  struct Found {
    const Domain* domain = nullptr;  // null if the host is nobody's
    bool is_alias = false;
  };
  // A listed host with "www." before it is an alias of that host. An address, or a name without a
  // dot, means the default domain.
  Found of_host(std::string_view host) const noexcept;
  // For edgelink_domain. An empty name is the default domain, and one that is not listed is a
  // domain all the same.
  Domain named(std::string_view name) const noexcept;

 private:
  struct SharedList {
    std::atomic<std::uint64_t> checksum;
    std::atomic<std::size_t> size;
    char text[kMaxDomainListBytes];
  };
  struct Listing {
    std::string_view host;  // empty in a free slot
    const Domain* domain = nullptr;
  };

  void index_list() noexcept;
  std::size_t slot_of(std::string_view host) const noexcept;
  const Domain* find(std::string_view host) const noexcept { return slots_[slot_of(host)].domain; }

  SharedList& shared_;
  std::uint64_t checksum_ = 0;
  std::string list_;
  // Every request searches this, so it is a flat hash table, at most half full.
  std::vector<Listing> slots_ = std::vector<Listing>(1);
  Domain default_;
  std::vector<Domain> others_;
};

}  // namespace edgelink
