#pragma once

#include <boost/url/grammar/lut_chars.hpp>
#include <string>
#include <string_view>

namespace edgelink {

// The printable ASCII bytes, less those in `excluded`.
constexpr boost::urls::grammar::lut_chars printable_except(const char* excluded) {
  return boost::urls::grammar::lut_chars([](char c) { return c > ' ' && c <= '~'; }) - excluded;
}

// The URL Standard's host parser and serialiser. Appends the host's ASCII form to `out`, and
// returns nullptr, or returns why `input` is not a host.
const char* append_url_host(std::string_view input, std::string& out);

// Whether a serialised host is an IPv4 or IPv6 address.
bool is_ip_host(std::string_view host) noexcept;

}  // namespace edgelink
