#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace edgelink {

// Stored in batches: add values only at the end. kUnknown marks a breakdown that was given up.
enum class Device : std::uint8_t { kUnknown, kDesktop, kMobile, kTablet, kOther, kBot };

std::string_view device_name(Device device) noexcept;

// Tells bots from people, and people's devices apart, by User-Agent. Not thread-safe.
class AgentClassifier {
 public:
  static constexpr std::size_t kMaxAgentBytes = 512;  // the rest is ignored

  // A User-Agent that contains one of `extra_bots`, in any case, is a bot's too.
  explicit AgentClassifier(const std::vector<std::string>& extra_bots = {});

  Device classify(std::string_view user_agent) noexcept;

 private:
  struct Keyword {
    std::string text;  // in lower case
    unsigned traits;
  };
  // Each entry has 29 bits of an agent's hash above its Device. The newest comes first.
  struct alignas(32) CacheSet {
    std::array<std::uint32_t, 8> entries{};
  };

  void add_keyword(std::string_view text, unsigned traits);
  unsigned traits_of(std::string_view lower_agent) const noexcept;
  Device classify_uncached(std::string_view user_agent) const noexcept;

  std::vector<std::vector<Keyword>> keywords_;  // by a hash of their first two bytes
  std::vector<CacheSet> cache_;
};

}  // namespace edgelink
