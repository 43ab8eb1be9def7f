#include "nginx-module/cache/domain_table.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "common/hash.hpp"
#include "common/link_record.hpp"
#include "common/text.hpp"

namespace edgelink {
namespace {

std::string_view take_fallback(std::string_view& line) {
  const std::string_view url = take_until(line, ' ');
  return is_safe_target(url) ? url : std::string_view{};
}

// No short domain has such a host, so it is safe to give it the default domain's links. An IPv6
// address is in brackets, and an IPv4 one ends in a number, which no domain name does.
bool is_address_or_local_name(std::string_view host) {
  const std::size_t dot = host.rfind('.');
  return dot == host.npos || host.starts_with('[') || parse_number<unsigned>(host.substr(dot + 1));
}

}  // namespace

bool DomainTable::publish(std::string_view list) noexcept {
  if (list.size() > kMaxDomainListBytes) return false;
  std::ranges::copy(list, shared_.text);
  shared_.size = list.size();
  shared_.checksum = hash_bytes(list, 0);
  return true;
}

bool DomainTable::refresh() {
  const std::uint64_t checksum = shared_.checksum;
  if (checksum == checksum_) return checksum_ != 0;
  std::string copy(shared_.text, shared_.size);
  if (hash_bytes(copy, 0) != checksum) return checksum_ != 0;

  // All that can throw comes first, so that the index never points into a list that is gone.
  const std::size_t lines = std::ranges::count(copy, '\n') + 1;
  std::vector<Listing> slots(std::bit_ceil(2 * lines));
  others_ = std::vector<Domain>(lines);
  slots_ = std::move(slots);
  list_ = std::move(copy);
  index_list();
  checksum_ = checksum;
  return true;
}

void DomainTable::index_list() noexcept {
  default_ = {};
  auto unused = others_.begin();
  for (std::string_view rest = list_; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    const std::string_view host = take_until(line, ' ');
    const std::string_view key = take_until(line, ' ');
    Listing& listing = slots_[slot_of(host)];
    if (listing.domain != nullptr) continue;
    if (line.empty()) {
      listing = {host, key.empty() ? &default_ : find(key)};
      continue;
    }
    Domain& domain = key.empty() ? default_ : *unused++;
    domain = {key,
              host,
              take_until(line, ' ') == "t",
              take_fallback(line),
              take_fallback(line),
              take_fallback(line)};
    listing = {host, &domain};
  }
}

DomainTable::Found DomainTable::of_host(std::string_view host) const noexcept {
  if (const Domain* listed = find(host)) return {listed, host != listed->host};
  if (is_address_or_local_name(host)) return {&default_};
  return {host.starts_with("www.") ? find(host.substr(4)) : nullptr, true};
}

DomainTable::Domain DomainTable::named(std::string_view name) const noexcept {
  const Domain* listed = name.empty() ? &default_ : find(name);
  return listed != nullptr ? *listed : Domain{name, name};
}

// The host's slot, or else the free one where it would go.
std::size_t DomainTable::slot_of(std::string_view host) const noexcept {
  for (std::uint64_t probe = hash_bytes(host, 0);; ++probe) {
    const std::size_t slot = probe & (slots_.size() - 1);
    if (slots_[slot].host.empty() || slots_[slot].host == host) return slot;
  }
}

}  // namespace edgelink
