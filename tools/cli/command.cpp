#include "tools/cli/command.hpp"

#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "common/text.hpp"
#include "common/utf8.hpp"
#include "create-service/base/json.hpp"

namespace edgelink {
namespace {

template <typename T>
T usable(const std::optional<T>& value, std::string_view name, std::string_view wanted) {
  if (!value) throw UsageError(fmt::format("{} must be {}", name, wanted));
  return *value;
}

std::size_t character_count(std::string_view text) {
  return static_cast<std::size_t>(
      std::count_if(text.begin(), text.end(), [](char c) { return (c & 0xC0) != 0x80; }));
}

}  // namespace

const Arguments::Value& Arguments::find(std::string_view name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) throw std::logic_error("undeclared option " + std::string(name));
  return found->second;
}

const std::vector<std::string>& Arguments::list(std::string_view name) const {
  return find(name).given;
}

const std::string& Arguments::text(std::string_view name) const {
  const Value& value = find(name);
  return value.given.empty() ? value.fallback : value.given.back();
}

std::int64_t Arguments::integer(std::string_view name, std::int64_t min, std::int64_t max) const {
  auto number = parse_number<std::int64_t>(text(name));
  if (number && (*number < min || *number > max)) number.reset();
  return usable(number, name, fmt::format("a whole number from {} to {}", min, max));
}

Duration Arguments::duration(std::string_view name) const {
  return usable(parse_duration(text(name)), name, "a duration such as 250ms or 7d");
}

Time Arguments::time(std::string_view name) const {
  return usable(parse_rfc3339(text(name)), name,
                "an RFC 3339 time with an offset, such as 2030-01-31T12:00:00Z");
}

std::optional<std::string> Arguments::optional_text(std::string_view name) const {
  if (!has(name)) return std::nullopt;
  if (!is_utf8(text(name))) throw UsageError(std::string(name) + " is not valid UTF-8");
  return text(name);
}

std::optional<std::int64_t> Arguments::optional_integer(std::string_view name, std::int64_t min,
                                                        std::int64_t max) const {
  return has(name) ? std::optional(integer(name, min, max)) : std::nullopt;
}

std::optional<Time> Arguments::optional_time(std::string_view name) const {
  return has(name) ? std::optional(time(name)) : std::nullopt;
}

std::optional<Time> Arguments::optional_time_from_now(std::string_view name) const {
  if (!has(name)) return std::nullopt;
  if (const auto from_now = parse_duration(text(name))) return current_time() + *from_now;
  return usable(parse_rfc3339(text(name)), name,
                "a duration such as 30d, of up to 100 years, or an RFC 3339 time with an offset, "
                "such as 2030-01-31T12:00:00Z");
}

void print_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], character_count(printable(row[i])));
    }
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      line.append(cell).append(widths[i] + 2 - character_count(cell), ' ');
    }
    std::cout << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
  }
}

void print_json(const Json& value) {
  std::cout << json_text(value, 2) << '\n';
}

std::string command_line_actor() {
  if (const char* name = std::getenv("SUDO_USER")) return "cli:" + printable(name);
  const passwd* user = getpwuid(getuid());
  return "cli:" + (user != nullptr ? printable(user->pw_name) : std::to_string(getuid()));
}

}  // namespace edgelink
