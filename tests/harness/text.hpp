#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace edgelink::test {

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline std::string last_bytes(const std::string& text, std::size_t size) {
  return text.size() > size ? text.substr(text.size() - size) : text;
}

std::size_t count_of(std::string_view text, std::string_view part);
std::vector<std::string> lines_of(std::string_view text);
// Replaces every occurrence.
std::string replaced(std::string text, std::string_view from, std::string_view to);

// The sum of the Prometheus samples that have this name and at least these labels; 0 if none has.
//   metric_value(text, R"(edgelink_answers_total{status="302"})")
double metric_value(std::string_view exposition, std::string_view selector);

}  // namespace edgelink::test
