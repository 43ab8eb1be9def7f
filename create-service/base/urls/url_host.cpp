#include "create-service/base/urls/url_host.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <unicode/uidna.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <stdexcept>

#include "common/link_key.hpp"
#include "common/text.hpp"
#include "create-service/base/words.hpp"

namespace edgelink {
namespace {

constexpr auto kDomainBytes = printable_except("#%/:<>?@[\\]^|");
constexpr const char* kHostTooLong = "has a host name longer than 253 bytes";

bool is_decimal(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_ascii_digit);
}

// Decimal, "0x" and hexadecimal, or "0" and octal.
std::optional<std::uint64_t> ipv4_number(std::string_view text) {
  if (text == "0x") return 0;
  if (text.starts_with("0x")) return parse_number<std::uint64_t>(text.substr(2), 16);
  return parse_number<std::uint64_t>(text, text.starts_with('0') ? 8 : 10);
}

// A browser takes any host whose last label is a number for an IPv4 address.
bool ends_in_number(std::string_view host) {
  if (host.ends_with('.')) host.remove_suffix(1);
  const std::string_view last = host.substr(host.rfind('.') + 1);
  return is_decimal(last) ||
         (last.starts_with("0x") && last.find_first_not_of("0123456789abcdef", 2) == last.npos);
}

std::optional<std::string> ipv4_text(std::string_view host) {
  if (host.ends_with('.')) host.remove_suffix(1);
  std::uint64_t address = 0;
  for (unsigned bits_left = 32;; bits_left -= 8) {
    const auto number = ipv4_number(take_until(host, '.'));
    const bool last = host.empty();
    if (!number || bits_left == 0 || *number >> (last ? bits_left : 8) != 0) return std::nullopt;
    address |= last ? *number : *number << (bits_left - 8);
    if (last) break;
  }
  return fmt::format("{}.{}.{}.{}", address >> 24, (address >> 16) & 0xFF, (address >> 8) & 0xFF,
                     address & 0xFF);
}

const char* append_ipv6(std::string_view input, std::string& out) {
  std::array<std::uint16_t, 8> groups{};
  const std::string address(input.substr(1, input.size() - 2));
  if (!input.ends_with(']') || input.find('\0') != input.npos ||
      inet_pton(AF_INET6, address.c_str(), groups.data()) != 1) {
    return "has an invalid IPv6 address";
  }
  // Such an address reaches an IPv4 host, but would not match a block on that host.
  if (groups == std::array<std::uint16_t, 8>{0, 0, 0, 0, 0, 0xFFFF, groups[6], groups[7]}) {
    return "has an IPv4 address in IPv6 form (write the IPv4 address)";
  }
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  const std::string_view text = inet_ntop(AF_INET6, groups.data(), buffer.data(), buffer.size());
  // inet_ntop() writes ::c000:201 as ::192.0.2.1, which browsers do not.
  out += text.find('.') == text.npos
             ? fmt::format("[{}]", text)
             : fmt::format("[::{:x}:{:x}]", ntohs(groups[6]), ntohs(groups[7]));
  return nullptr;
}

const char* append_international_name(std::string name, std::string& out) {
  // Browsers run UTS #46 with CheckHyphens and VerifyDnsLength off.
  constexpr std::uint32_t kIgnored = UIDNA_ERROR_EMPTY_LABEL | UIDNA_ERROR_LABEL_TOO_LONG |
                                     UIDNA_ERROR_DOMAIN_NAME_TOO_LONG | UIDNA_ERROR_LEADING_HYPHEN |
                                     UIDNA_ERROR_TRAILING_HYPHEN | UIDNA_ERROR_HYPHEN_3_4;
  // Before version 74, ICU took the capital sharp s for "ss", which is another host.
  constexpr std::string_view kCapitalSharpS = "\u1E9E";
  for (std::size_t at = 0; (at = name.find(kCapitalSharpS, at)) != name.npos;) {
    name.replace(at, kCapitalSharpS.size(), "\u00DF");
  }
  UErrorCode status = U_ZERO_ERROR;
  static const icu::LocalUIDNAPointer idna(uidna_openUTS46(
      UIDNA_CHECK_BIDI | UIDNA_CHECK_CONTEXTJ | UIDNA_NONTRANSITIONAL_TO_ASCII, &status));
  if (idna.isNull()) throw std::runtime_error("cannot load ICU's data for domain names");
  std::array<char, kMaxDomainBytes + 2> ascii{};
  UIDNAInfo info = UIDNA_INFO_INITIALIZER;
  const int length =
      uidna_nameToASCII_UTF8(idna.getAlias(), name.data(), static_cast<int>(name.size()),
                             ascii.data(), ascii.size(), &info, &status);
  if (status == U_BUFFER_OVERFLOW_ERROR) return kHostTooLong;
  if (U_FAILURE(status) || (info.errors & ~kIgnored) != 0) {
    return "has a host that is not a valid international domain name";
  }
  out.append(ascii.data(), static_cast<std::size_t>(length));
  return nullptr;
}

const char* append_domain(std::string_view input, std::string& out) {
  const std::size_t start = out.size();
  if (std::ranges::all_of(input, kDomainBytes)) {
    out += input;
  } else {
    const std::string name = percent_decoded(input);
    if (is_ascii(name)) {
      out += name;
    } else if (const char* fault = append_international_name(name, out)) {
      return fault;
    }
    if (!std::ranges::all_of(std::string_view(out).substr(start), kDomainBytes)) {
      return "has a character that a host name cannot have";
    }
  }
  std::for_each(out.begin() + static_cast<std::ptrdiff_t>(start), out.end(),
                [](char& c) { c = ascii_lower(c); });
  return nullptr;
}

}  // namespace

const char* append_url_host(std::string_view input, std::string& out) {
  if (input.starts_with('[')) return append_ipv6(input, out);
  const std::size_t start = out.size();
  if (const char* fault = append_domain(input, out)) return fault;
  const std::string_view host = std::string_view(out).substr(start);
  if (host.empty()) return "has no host";
  if (host.size() - (host.ends_with('.') ? 1 : 0) > kMaxDomainBytes) return kHostTooLong;
  if (!ends_in_number(host)) return nullptr;
  const auto address = ipv4_text(host);
  if (!address) return "has an invalid IPv4 address";
  out.resize(start);
  out += *address;
  return nullptr;
}

bool is_ip_host(std::string_view host) noexcept {
  return host.starts_with('[') || is_decimal(host.substr(host.rfind('.') + 1));
}

}  // namespace edgelink
