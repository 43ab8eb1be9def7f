#pragma once

#include <bit>
#include <cstdint>
#include <unordered_map>

namespace edgelink::tune {

// A value for each key, in bounded memory. The first keys seen, which take in the popular ones, are
// all kept. So are the later ones until there are too many, and then a share of them chosen by
// hash, each standing for `weight` keys.
template <typename Value>
class KeySample {
 public:
  struct Member {
    Value* value = nullptr;  // null for a key outside the sample
    double weight = 0;
  };

  // It holds up to twice `limit` keys.
  explicit KeySample(std::size_t limit = 100'000) : limit_(limit) {}

  // Adds the key if it is new and belongs.
  Member find(std::uint64_t hash) {
    if (const auto found = first_.find(hash); found != first_.end()) return {&found->second, 1};
    if (first_.size() < limit_) return {&first_[hash], 1};
    while (later_.size() >= limit_) {
      ++halvings_;
      std::erase_if(later_, [this](const auto& entry) { return !is_chosen(entry.first); });
    }
    return is_chosen(hash) ? Member{&later_[hash], later_weight()} : Member{};
  }

  // Calls visit(value, weight).
  template <typename Visit>
  void for_each(Visit visit) const {
    for (const auto& [hash, value] : first_) {
      visit(value, 1.0);
    }
    for (const auto& [hash, value] : later_) {
      visit(value, later_weight());
    }
  }

  double distinct_keys() const {
    return static_cast<double>(first_.size()) + static_cast<double>(later_.size()) * later_weight();
  }

 private:
  bool is_chosen(std::uint64_t hash) const { return std::countl_zero(hash) >= halvings_; }
  double later_weight() const { return static_cast<double>(std::uint64_t{1} << halvings_); }

  std::size_t limit_;
  int halvings_ = 0;
  std::unordered_map<std::uint64_t, Value> first_;
  std::unordered_map<std::uint64_t, Value> later_;
};

}  // namespace edgelink::tune
