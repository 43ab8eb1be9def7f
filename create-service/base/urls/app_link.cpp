#include "create-service/base/urls/app_link.hpp"

#include "common/link_record.hpp"
#include "common/text.hpp"
#include "common/utf8.hpp"

namespace edgelink {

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
  return target.size() > kMaxTargetBytes ? "is longer than 8000 bytes once encoded" : nullptr;
}

}  // namespace edgelink
