#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace edgelink {

// Turns what a user typed into the ASCII form that a browser would request (the WHATWG URL
// Standard's serialisation), in `target`, whose capacity is reused. Returns why it cannot be a
// target ("must not contain a user name or password"), or nullptr if it can.
//
// Write paths call LinkPolicy::check_target(), which does this first.
const char* normalise_target(std::string_view input, std::string& target);

// The same for a host alone: "Bücher.Example." becomes "xn--bcher-kva.example". The result
// compares equal to target_host() of a target on that host.
const char* normalise_host_name(std::string_view input, std::string& host);

// What a URL starts with, before its ':', in lower case. Empty if that is not a scheme.
std::string url_scheme(std::string_view input);

// For a URL whose scheme is not http(s), such as mailto:, tel: or an app's own. Only the app knows
// its grammar, so its bytes stay, apart from those that a header cannot carry. Returns why it
// cannot be a target, or nullptr.
const char* normalise_app_link(std::string_view input, std::string& target);

// The parts of a normalised target. They point into it.
struct TargetParts {
  std::string_view host;   // without final dots; an IPv6 address keeps its brackets
  std::uint16_t port = 0;  // 80 or 443 if the target names none
  bool default_port = true;
  std::string_view path_and_query;  // starts with '/', unless it is an app link's
  std::string_view fragment;        // without its '#'
};

TargetParts split_target(std::string_view target) noexcept;

inline std::string_view target_host(std::string_view target) noexcept {
  return split_target(target).host;
}

inline bool is_web_target(std::string_view target) noexcept {
  return target.starts_with("https://") || target.starts_with("http://");
}

}  // namespace edgelink
