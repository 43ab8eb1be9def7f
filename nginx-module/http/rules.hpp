#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/click_visit.hpp"
#include "common/link_record.hpp"
#include "nginx-module/http/cache_headers.hpp"

namespace edgelink {

// A visitor, in the words that rules use. What is not known is empty, and meets no condition.
struct Visitor {
  std::string_view os;
  std::string_view device;
  std::string_view country;       // in any case
  std::string_view language;      // in any case
  unsigned percentile = 0;        // from 0 to 99
  bool is_country_keyed = false;  // it comes from a header by which the shipped VCL keys answers
};

// Tells a visitor's system and device by User-Agent. Searching one takes longer than the rest of a
// rule, and a few agents send most requests, so recent answers are remembered by hash.
class AgentReader {
 public:
  // The seed is secret, so that nobody can make up an agent that passes for another.
  AgentReader(const std::vector<std::string>& extra_bots, std::uint64_t seed)
      : devices_(extra_bots), seed_(seed) {}

  Visitor read(std::string_view user_agent) noexcept;

 private:
  struct Remembered {
    std::uint64_t hash = 0;
    std::string_view os, device;
  };

  AgentClassifier devices_;
  std::uint64_t seed_;
  std::array<Remembered, 1024> remembered_;
};

// The first of the tags that have the highest weight in an Accept-Language header.
std::string_view preferred_language(std::string_view accept_language) noexcept;

Inputs inputs_of(std::string_view rules) noexcept;

// The target of the first rule whose conditions all hold, or else the link's own. Each rule's
// percent takes the next share of the percentiles.
std::string_view chosen_target(const LinkRecord& link, const Visitor& visitor) noexcept;

}  // namespace edgelink
