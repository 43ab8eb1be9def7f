#pragma once

#include <algorithm>
#include <list>
#include <optional>
#include <string>
#include <utility>

namespace edgelink {

// A queue for each client, served in turn, so that one client's backlog delays another's item by
// one turn at most. Its user does the locking.
template <typename Item>
class FairQueue {
 public:
  bool empty() const { return turns_.empty(); }

  void push(const std::string& client, Item item) {
    std::list<Item> items;  // made first, so that running out of memory leaves no empty turn
    items.push_back(std::move(item));
    auto found = std::ranges::find(turns_, client, &Turn::client);
    if (found == turns_.end()) found = turns_.insert(found, Turn{client, {}});
    found->items.splice(found->items.end(), items);
  }

  // The oldest item of the first client in turn for which `accept(item)` holds.
  template <typename Accept>
  std::optional<Item> pop(const Accept& accept) {
    const auto turn =
        std::ranges::find_if(turns_, [&](const Turn& each) { return accept(each.items.front()); });
    if (turn == turns_.end()) return std::nullopt;
    std::optional<Item> item(std::move(turn->items.front()));
    turn->items.pop_front();
    if (turn->items.empty()) {
      turns_.erase(turn);
    } else {
      turns_.splice(turns_.end(), turns_, turn);
    }
    return item;
  }

 private:
  struct Turn {
    std::string client;
    std::list<Item> items;
  };

  std::list<Turn> turns_;
};

}  // namespace edgelink
