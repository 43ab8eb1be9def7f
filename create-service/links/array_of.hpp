#pragma once

#include <functional>
#include <vector>

#include "create-service/store/sql_value.hpp"

namespace edgelink {

// One field of every item, as an array parameter: array_of(links, &Link::code).
template <typename Item, typename Field>
Param array_of(const std::vector<Item>& items, Field field) {
  std::vector<Param> values;
  values.reserve(items.size());
  for (const Item& item : items) {
    values.emplace_back(std::invoke(field, item));
  }
  return values;
}

}  // namespace edgelink
