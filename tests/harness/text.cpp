#include "tests/harness/text.hpp"

#include "common/text.hpp"

namespace edgelink::test {

std::size_t count_of(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string_view::npos;
       at = text.find(part, at + part.size())) {
    ++count;
  }
  return count;
}

std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    lines.emplace_back(take_until(text, '\n'));
  }
  return lines;
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

double metric_value(std::string_view exposition, std::string_view selector) {
  const std::string_view name = take_until(selector, '{');
  double sum = 0;
  while (!exposition.empty()) {
    const std::string_view line = take_until(exposition, '\n');
    if (line.substr(0, line.find_first_of("{ ")) != name) continue;
    bool matches = true;
    for (std::string_view wanted = trimmed(selector, "}"); matches && !wanted.empty();) {
      const std::string label(trimmed(take_until(wanted, ',')));
      matches = contains(line, "{" + label) || contains(line, "," + label);
    }
    if (matches) sum += std::stod(std::string(line.substr(line.rfind(' ') + 1)));
  }
  return sum;
}

}  // namespace edgelink::test
