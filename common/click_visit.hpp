#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace edgelink {

// What a request says about its visitor, as sent. An absent header is empty.
struct Visit {
  std::string_view user_agent;
  std::string_view referer;
  std::string_view country;
};

// Stored in batches: add values only at the end. kUnknown marks a breakdown that was given up.
enum class Device : std::uint8_t { kUnknown, kDesktop, kMobile, kTablet, kOther, kBot };

std::string_view device_name(Device device) noexcept;

// Two capital letters (ISO 3166-1), or two zero bytes if the country is not known.
using Country = std::array<char, 2>;

Country parse_country(std::string_view text) noexcept;

inline constexpr std::size_t kMaxReferrerBytes = 100;
inline constexpr std::string_view kUnreadableReferrer = "?";

using ReferrerBuffer = std::array<char, kMaxReferrerBytes>;

// The lower-case host of a Referer header, in `buffer`; empty for an empty header, and
// kUnreadableReferrer for one without a host name of at most kMaxReferrerBytes.
std::string_view referrer_host(std::string_view referer, ReferrerBuffer& buffer) noexcept;

// Whether referrer_host() can return `host`.
bool is_referrer_host(std::string_view host) noexcept;

// Tells bots from people, and people's devices apart, by User-Agent. Not thread-safe.
class AgentClassifier {
 public:
  static constexpr std::size_t kMaxAgentBytes = 512;  // the rest is ignored

  // A User-Agent that contains one of `extra_bots`, in any case, is a bot's too.
  explicit AgentClassifier(const std::vector<std::string>& extra_bots = {});

  Device classify(std::string_view user_agent) noexcept;

 private:
  Device classify_anew(std::string_view user_agent) const noexcept;
  bool names_a_bot(std::string_view lower_agent) const noexcept;

  std::vector<std::string> bot_marks_;
  std::bitset<65536> mark_starts_;         // by a mark's first two bytes
  std::vector<std::uint64_t> remembered_;  // an agent's hash, with its Device in the low byte
};

}  // namespace edgelink
