#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace edgelink {

// What an import assumed, or wants its user to know. Each topic is said once.
class Warnings {
 public:
  static constexpr std::size_t kMaxWarnings = 50;

  // Whether add() would keep a warning, so that a message is not built for every row.
  bool wants(std::string_view topic) const {
    return topics_.size() < kMaxWarnings &&
           std::find(topics_.begin(), topics_.end(), topic) == topics_.end();
  }

  void add(std::string_view topic, std::string message) {
    if (!wants(topic)) return;
    topics_.emplace_back(topic);
    untold_.push_back(std::move(message));
  }

  // Those added since the last call.
  std::vector<std::string> take() { return std::exchange(untold_, {}); }

 private:
  std::vector<std::string> topics_;
  std::vector<std::string> untold_;
};

}  // namespace edgelink
