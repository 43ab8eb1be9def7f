#pragma once

#include <string_view>

#include "common/link_record.hpp"

namespace edgelink {

// A visitor, in the words that rules use. What is not known is empty, and meets no condition.
struct Visitor {
  std::string_view os;
  std::string_view device;
  std::string_view country;   // in any case
  std::string_view language;  // in any case
};

// One of kOperatingSystems, or empty.
std::string_view operating_system(std::string_view user_agent) noexcept;

// The first of the tags that have the highest weight in an Accept-Language header.
std::string_view preferred_language(std::string_view accept_language) noexcept;

// The target of the first rule whose conditions all hold, or else the link's own.
std::string_view chosen_target(const LinkRecord& link, const Visitor& visitor) noexcept;

}  // namespace edgelink
