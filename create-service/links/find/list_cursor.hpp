#pragma once

#include "create-service/base/time.hpp"

namespace edgelink {

// A link's place in the order of lists.
struct ListPosition {
  std::string owner;
  Time created_at;
  std::string code;
  std::string domain;

  bool operator==(const ListPosition&) const = default;
};

// Safe in a URL as it is. It grants nothing: each page applies the caller's own filters.
std::string encode_cursor(const ListPosition& position);

// Throws a 400 Problem.
ListPosition decode_cursor(std::string_view cursor);

}  // namespace edgelink
