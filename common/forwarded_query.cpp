#include "common/forwarded_query.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <utility>

#include "common/link_record.hpp"
#include "common/text.hpp"

namespace edgelink {
namespace {

// As the target's server will read it, so that "utm%5Fid" and "utm_id" are one parameter.
std::string parameter_name(std::string_view parameter) {
  std::string name(take_until(parameter, '='));
  std::ranges::replace(name, '+', ' ');
  return percent_decoded(name);
}

// Moves each parameter of `query` that `own` has too into its place there. Returns the new `own`.
std::string replace_parameters(std::string_view own, std::string& query) {
  std::map<std::string, std::string> replacements;
  for (std::string_view rest = own; !rest.empty();) {
    replacements.try_emplace(parameter_name(take_until(rest, '&')));
  }
  std::string others;
  for (std::string_view rest = query; !rest.empty();) {
    const std::string_view parameter = take_until(rest, '&');
    if (parameter.empty()) continue;
    const auto shared = replacements.find(parameter_name(parameter));
    (shared != replacements.end() ? shared->second : others).append(parameter).push_back('&');
  }
  std::erase_if(replacements, [](const auto& each) { return each.second.empty(); });

  // Every parameter is followed by '&' here, and the last '&' is removed afterwards.
  std::string merged;
  const std::string terminated = std::string(own) + '&';
  for (std::string_view rest = terminated; !rest.empty();) {
    const std::string_view parameter = take_until(rest, '&');
    const auto replaced = replacements.find(parameter_name(parameter));
    merged += replaced == replacements.end() ? std::string(parameter) + '&'
                                             : std::exchange(replaced->second, {});
  }
  merged.pop_back();
  if (!others.empty()) others.pop_back();
  query = std::move(others);
  return merged;
}

// Servers differ in what they take for "..". Some decode twice, split at a backslash, drop white
// space, or end a segment at ';'. So only a segment that goes on like a name may start with two
// dots.
bool may_climb(std::string_view rest) {
  if (rest.find('%') == rest.npos && rest.find("..") == rest.npos) return false;
  std::string text = percent_decoded(percent_decoded(percent_decoded(rest)));
  if (percent_decoded(text) != text) return true;
  std::erase_if(text, [](unsigned char byte) { return byte <= ' '; });
  std::ranges::replace(text, '\\', '/');
  for (std::size_t at = text.find("/.."); at != text.npos; at = text.find("/..", at + 1)) {
    if (std::isalnum(static_cast<unsigned char>(text[at + 3])) == 0 && text[at + 3] != '.')
      return true;
  }
  return false;
}

}  // namespace

std::string with_query(std::string_view target, std::string_view query, bool replace) {
  const std::string_view head = target.substr(0, target.find('#'));
  std::string_view own = head;
  std::string location = std::string(take_until(own, '?')) + '?';
  std::string added = percent_encoded(query, "!$%&'()*+,/:;=?@[]^`{|}");
  location += replace ? replace_parameters(own, added) : std::string(own);
  if (!added.empty() && !location.ends_with('?') && !location.ends_with('&')) location += '&';
  location.append(added).append(target.substr(head.size()));
  return location.size() <= kMaxTargetBytes ? location : std::string(target);
}

std::optional<std::string> with_path(std::string_view target, std::string_view rest) {
  if (may_climb(rest)) return std::nullopt;
  std::string_view head = target.substr(0, target.find('#'));
  head = head.substr(0, head.find('?'));
  const std::string_view tail = target.substr(head.size());
  const std::string_view after_scheme = head.substr(head.find(':') + 1);
  if (!after_scheme.starts_with("//") || after_scheme.find_first_not_of('/') == head.npos) {
    return std::string(target);
  }
  if (head.ends_with('/')) head.remove_suffix(1);
  std::string location;
  location.reserve(target.size() + rest.size());
  location.append(head).append(percent_encoded(rest, "/%!$&'()*+,:;=@[]^`{|}")).append(tail);
  if (location.size() > kMaxTargetBytes) return std::nullopt;
  return location;
}

}  // namespace edgelink
