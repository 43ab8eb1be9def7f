#include "nginx-module/cache/domain_table.hpp"

#include <algorithm>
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

  checksum_ = 0;  // in case memory runs out below
  by_host_.clear();
  default_ = {};
  list_ = std::move(copy);
  for (std::string_view rest = list_; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    const std::string_view host = take_until(line, ' ');
    const Listing listing{.is_default = line.starts_with('t'), .ignores_case = line.ends_with('t')};
    by_host_.emplace(host, listing);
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

DomainTable::Domain DomainTable::find(std::string_view host, Domain unlisted) const noexcept {
  const auto found = by_host_.find(host);
  if (found == by_host_.end()) return unlisted;
  return found->second.is_default ? default_ : Domain{host, found->second.ignores_case};
}

}  // namespace edgelink
