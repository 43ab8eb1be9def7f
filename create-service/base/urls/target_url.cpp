#include "create-service/base/urls/target_url.hpp"

#include <algorithm>

#include "common/link_record.hpp"
#include "common/text.hpp"
#include "common/utf8.hpp"
#include "create-service/base/urls/url_host.hpp"

namespace edgelink {
namespace {

// The bytes that each part keeps unescaped. Browsers disagree on '^' in a path, so it is kept, and
// each browser treats it as it would have in the original URL.
constexpr auto kSegmentBytes = printable_except("\"#<>?`{}/\\");
constexpr auto kQueryBytes = printable_except("\"#<>'");
constexpr auto kFragmentBytes = printable_except("\"<>`");

// Dot segments and line breaks are dropped, so an input may be longer than the longest target.
constexpr std::size_t kMaxTypedBytes = 4 * kMaxTargetBytes;

constexpr const char* kTargetTooLong = "is longer than 8000 bytes once encoded";
constexpr const char* kNotAbsolute = "must be an absolute URL that starts with http:// or https://";
constexpr const char* kBackslash = "must not have a backslash before its query (write / or %5C)";

bool consume_ignoring_case(std::string_view& text, std::string_view lower) {
  const auto lower_case = [](char c) { return ascii_lower(c); };
  if (!std::ranges::equal(text.substr(0, lower.size()), lower, {}, lower_case)) return false;
  text.remove_prefix(lower.size());
  return true;
}

// Copies `rest` up to the first byte in `stops`, escaping what `kept` lacks.
void append_escaped_until(std::string_view& rest, const boost::urls::grammar::lut_chars& kept,
                          std::string_view stops, std::string& out) {
  while (true) {
    const std::size_t run = std::ranges::find_if_not(rest, kept) - rest.begin();
    out += rest.substr(0, run);
    rest.remove_prefix(run);
    if (rest.empty() || std::find(stops.begin(), stops.end(), rest[0]) != stops.end()) return;
    out += percent_encoded(rest.substr(0, 1));
    rest.remove_prefix(1);
  }
}

// 1 for ".", 2 for "..", with dots escaped or not; 0 for any other segment.
int dot_segment_depth(std::string_view segment) {
  int dots = 0;
  while (consume_ignoring_case(segment, ".") || consume_ignoring_case(segment, "%2e")) {
    ++dots;
  }
  return segment.empty() && dots <= 2 ? dots : 0;
}

void append_path(std::string_view& rest, std::string& out) {
  const std::size_t root = out.size();
  if (!rest.starts_with('/')) out += '/';
  while (rest.starts_with('/')) {
    rest.remove_prefix(1);
    const std::size_t slash = out.size();
    out += '/';
    append_escaped_until(rest, kSegmentBytes, "/?#\\", out);
    const int depth = dot_segment_depth(std::string_view(out).substr(slash + 1));
    if (depth == 0) continue;
    out.resize(depth == 2 && slash > root ? out.rfind('/', slash - 1) : slash);
    if (!rest.starts_with('/')) out += '/';
  }
}

std::size_t port_colon(std::string_view authority) {
  return authority.find(':', authority.starts_with('[') ? authority.find(']') : 0);
}

const char* append_authority(std::string_view authority, unsigned default_port, std::string& out) {
  if (authority.find('@') != authority.npos) return "must not contain a user name or password";
  const std::size_t colon = port_colon(authority);
  if (const char* fault = append_url_host(authority.substr(0, colon), out)) return fault;
  if (colon == authority.npos || colon + 1 == authority.size()) return nullptr;
  const auto port = parse_number<std::uint16_t>(authority.substr(colon + 1));
  if (!port) return "has a port that is not a number from 0 to 65535";
  if (*port != default_port) out.append(1, ':').append(std::to_string(*port));
  return nullptr;
}

const char* serialise_url(std::string_view rest, std::string& out) {
  const bool secure = consume_ignoring_case(rest, "https://");
  if (!secure && !consume_ignoring_case(rest, "http://")) return kNotAbsolute;
  out = secure ? "https://" : "http://";

  static constexpr auto ends_authority = [](char c) {
    return c == '/' || c == '?' || c == '#' || c == '\\';
  };
  // A browser skips any further slashes.
  rest.remove_prefix(std::min(rest.find_first_not_of('/'), rest.size()));
  const std::string_view authority(rest.begin(),
                                   std::find_if(rest.begin(), rest.end(), ends_authority));
  rest.remove_prefix(authority.size());
  if (rest.starts_with('\\')) return kBackslash;
  if (const char* fault = append_authority(authority, secure ? 443 : 80, out)) return fault;

  append_path(rest, out);
  if (rest.starts_with('\\')) return kBackslash;
  if (rest.starts_with('?')) append_escaped_until(rest, kQueryBytes, "#", out);
  append_escaped_until(rest, kFragmentBytes, "", out);
  return out.size() > kMaxTargetBytes ? kTargetTooLong : nullptr;
}

// Tests eight bytes at a time for one below 0x20 or above 0x7F, which few URLs have.
bool is_plain_ascii(std::string_view text) {
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  std::uint64_t flags = 0;
  for (std::uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    text.copy(reinterpret_cast<char*>(&word), sizeof word);
    flags |= word | (word - kOnes * ' ');
  }
  for (const char c : text) {
    flags |= static_cast<unsigned char>(c | (c - ' '));
  }
  return (flags & kOnes * 0x80) == 0;
}

std::string_view without_final_dots(std::string_view host) {
  return host.substr(0, host.find_last_not_of('.') + 1);
}

}  // namespace

const char* normalise_target(std::string_view input, std::string& target) {
  const auto is_visible = [](unsigned char c) { return c > ' '; };
  input.remove_prefix(std::ranges::find_if(input, is_visible) - input.begin());
  input.remove_suffix(std::find_if(input.rbegin(), input.rend(), is_visible) - input.rbegin());
  if (input.size() > kMaxTypedBytes) return kTargetTooLong;
  if (is_plain_ascii(input)) return serialise_url(input, target);
  if (!is_utf8(input)) return "is not valid UTF-8";
  std::string one_line(input);
  std::erase_if(one_line, [](char c) { return c == '\t' || c == '\n' || c == '\r'; });
  return serialise_url(one_line, target);
}

std::string url_scheme(std::string_view input) {
  input = trimmed(input);
  const std::size_t colon = input.find(':');
  std::string scheme = ascii_lower(input.substr(0, colon == input.npos ? 0 : colon));
  const bool is_scheme =
      !scheme.empty() && scheme[0] >= 'a' &&
      scheme.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+-.") == scheme.npos;
  return is_scheme ? scheme : std::string();
}

const char* normalise_app_link(std::string_view input, std::string& target) {
  target = url_scheme(input) + ':';
  const std::string_view rest = trimmed(input).substr(target.size());
  if (rest.empty()) return "has nothing after its scheme";
  if (!is_utf8(rest)) return "is not valid UTF-8";
  target += percent_encoded(rest, "!#$%&'()*+,/:;=?@[]^{|}");
  // As in a web address, it would hide the real host from a reader and from the blocklists.
  if (rest.starts_with("//") &&
      rest.substr(0, rest.find_first_of("/?#", 2)).find('@') != rest.npos) {
    return "must not contain a user name or password";
  }
  return target.size() > kMaxTargetBytes ? kTargetTooLong : nullptr;
}

const char* normalise_host_name(std::string_view input, std::string& host) {
  host.clear();
  if (input.size() > kMaxTypedBytes) return "has a host name longer than 253 bytes";
  const bool bare_ipv6 = !input.starts_with('[') && input.find(':') != input.rfind(':');
  const char* fault = bare_ipv6 ? append_url_host(std::string("[").append(input).append("]"), host)
                                : append_url_host(input, host);
  if (fault != nullptr) return fault;
  host.resize(without_final_dots(host).size());
  return host.empty() ? "has no host" : nullptr;
}

TargetParts split_target(std::string_view target) noexcept {
  const bool secure = target.starts_with("https://");
  const std::size_t slashes = target.find(':') + 1;
  if (target.substr(slashes, 2) != "//") return {.path_and_query = "/"};  // such as mailto:
  target.remove_prefix(slashes + 2);
  const std::string_view authority = target.substr(0, target.find_first_of("/?#"));
  const std::size_t colon = port_colon(authority);
  TargetParts parts{
      .host = without_final_dots(authority.substr(0, colon)),
      .port = static_cast<std::uint16_t>(secure ? 443 : 80),
      .default_port = colon == authority.npos,
      .path_and_query = target.substr(authority.size(), target.find('#') - authority.size())};
  take_until(target, '#');
  parts.fragment = target;
  if (!parts.default_port) {
    parts.port = parse_number<std::uint16_t>(authority.substr(colon + 1)).value_or(0);
  }
  return parts;
}

}  // namespace edgelink
