#include "nginx-module/cache/domain_table.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "common/hash.hpp"
#include "common/text.hpp"

namespace edgelink {

DomainTable::DomainTable(std::span<std::byte> memory) noexcept
    : header_(*reinterpret_cast<Header*>(memory.data())),
      shared_list_(reinterpret_cast<char*>(&memory[sizeof(Header)]),
                   memory.size() - sizeof(Header)) {}

bool DomainTable::publish(std::string_view list) noexcept {
  if (list.size() > shared_list_.size()) return false;
  std::ranges::copy(list, shared_list_.begin());
  header_.size = list.size();
  header_.checksum = hash_bytes(list, 0);
  return true;
}

bool DomainTable::refresh() {
  const std::uint64_t checksum = header_.checksum;
  if (checksum == checksum_) return checksum_ != 0;
  std::string copy(shared_list_.data(), header_.size);
  if (hash_bytes(copy, 0) != checksum) return checksum_ != 0;

  slots_ = std::vector<Listing>(std::bit_ceil<std::size_t>(2 * std::ranges::count(copy, '\n') + 2));
  default_ = {};
  list_ = std::move(copy);
  for (std::string_view rest = list_; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    const std::string_view host = take_until(line, ' ');
    const Listing listing{host, line.starts_with('t'), line.ends_with('t')};
    slots_[slot_of(host)] = listing;
    if (listing.is_default) default_.ignores_case = listing.ignores_case;
  }
  checksum_ = checksum;
  return true;
}

DomainTable::Domain DomainTable::of_host(std::string_view host) const noexcept {
  return find(host, default_);
}

DomainTable::Domain DomainTable::named(std::string_view name) const noexcept {
  return name.empty() ? default_ : find(name, {name});
}

// The host's slot, or else the free one where it would go.
std::size_t DomainTable::slot_of(std::string_view host) const noexcept {
  for (std::uint64_t probe = hash_bytes(host, 0);; ++probe) {
    const std::size_t slot = probe & (slots_.size() - 1);
    if (slots_[slot].host.empty() || slots_[slot].host == host) return slot;
  }
}

DomainTable::Domain DomainTable::find(std::string_view host, Domain unlisted) const noexcept {
  const Listing& listing = slots_[slot_of(host)];
  if (listing.host.empty()) return unlisted;
  return listing.is_default ? default_ : Domain{host, listing.ignores_case};
}

}  // namespace edgelink
