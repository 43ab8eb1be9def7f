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

struct Agent {
  Device device;
  std::string_view os;  // one of kOperatingSystems, or empty
};

// Tells bots from people, and people's devices apart, by User-Agent. Searching one is slow, and a
// few agents send most requests, so recent answers are remembered by hash. Not thread-safe.
class AgentClassifier {
 public:
  static constexpr std::size_t kMaxAgentBytes = 512;  // the rest is ignored

  // A User-Agent that contains one of `extra_bots`, in any case, is a bot's too.
  explicit AgentClassifier(const std::vector<std::string>& extra_bots = {});

  Agent describe(std::string_view user_agent) noexcept;
  Device classify(std::string_view user_agent) noexcept { return describe(user_agent).device; }

 private:
  struct Keyword {
    std::string text;  // in lower case
    unsigned traits;
  };
  struct Remembered {
    std::uint64_t hash : 48;
    Device device;
    std::uint8_t system_mark;
  };
  struct alignas(64) CacheSet {
    std::array<Remembered, 8> entries{};  // the newest first
  };

  void add_keyword(std::string_view text, unsigned traits);
  unsigned traits_of(std::string_view lower_agent) const noexcept;
  Device classify_uncached(std::string_view user_agent) const noexcept;

  std::uint64_t seed_;  // secret, so that nobody can make up an agent that passes for another
  std::vector<std::vector<Keyword>> keywords_;  // by a hash of their first two bytes
  std::vector<CacheSet> cache_;
};

}  // namespace edgelink
