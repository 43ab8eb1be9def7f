#pragma once

#include <fmt/core.h>

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace edgelink {

// What an import assumed, or wants its user to know. Each topic is said once.
class Warnings {
 public:
  // A file may have any number of unknown hosts, say, which must not crowd out other warnings.
  static constexpr std::size_t kMaxSubjectsPerKind = 20;

  struct Topic {
    std::string_view kind;  // static storage
    std::string_view subject{};
  };

  // A topic may come up on every row, so the message is formatted only if it will be said.
  template <typename... Values>
  void say(Topic topic, fmt::format_string<const Values&...> format, const Values&... values) {
    auto& subjects = subjects_[topic.kind];
    if (subjects.size() > kMaxSubjectsPerKind || subjects.contains(topic.subject)) return;
    subjects.emplace(topic.subject);
    said.push_back(fmt::format(format, values...));
    if (subjects.size() > kMaxSubjectsPerKind) said.back() += ". No more of these are shown";
    if (show) show(said.back());
  }

  std::function<void(const std::string&)> show;
  std::vector<std::string> said;

 private:
  std::map<std::string_view, std::set<std::string, std::less<>>> subjects_;
};

}  // namespace edgelink
