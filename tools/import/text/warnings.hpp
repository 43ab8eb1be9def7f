#pragma once

#include <fmt/core.h>

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace edgelink {

// What an import assumed, or wants its user to know. Each topic is said once.
class Warnings {
 public:
  // A file may have any number of unknown hosts, say, which must not crowd out other warnings.
  static constexpr std::size_t kMaxSubjectsPerKind = 20;

  struct Topic {
    std::string_view kind;
    std::string_view subject{};
  };

  void add(Topic topic, std::string message) {
    if (!wants(topic)) return;
    auto& subjects = subjects_[std::string(topic.kind)];
    subjects.emplace(topic.subject);
    if (subjects.size() > kMaxSubjectsPerKind) message += ". No more of these are shown";
    untold_.push_back(std::move(message));
  }

  // A topic may come up on every row, so the message is formatted only if it will be said.
  template <typename... Values>
  void say(Topic topic, fmt::format_string<const Values&...> format, const Values&... values) {
    if (wants(topic)) add(topic, fmt::format(format, values...));
  }

  // Those added since the last call.
  std::vector<std::string> take() { return std::exchange(untold_, {}); }

 private:
  bool wants(Topic topic) const {
    const auto kind = subjects_.find(topic.kind);
    return kind == subjects_.end() ||
           (kind->second.size() <= kMaxSubjectsPerKind && !kind->second.contains(topic.subject));
  }

  std::map<std::string, std::set<std::string, std::less<>>, std::less<>> subjects_;
  std::vector<std::string> untold_;
};

}  // namespace edgelink
