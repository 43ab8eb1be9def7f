#include "create-service/base/rate.hpp"

#include "common/text.hpp"
#include "create-service/base/time.hpp"

namespace edgelink {

std::optional<Rate> parse_rate(std::string_view text) {
  if (text == "unlimited") return Rate{};
  const auto count = parse_number<std::int64_t>(take_until(text, '/'));
  const auto window = parse_duration(text.size() == 1 ? "1" + std::string(text) : text);
  if (!count || *count < 1 || *count > 1'000'000'000) return std::nullopt;
  if (!window || window->count() == 0 || window->count() % 1000 != 0) return std::nullopt;
  return Rate{*count, std::chrono::floor<std::chrono::seconds>(*window)};
}

std::string format_rate(Rate rate) {
  if (rate.is_unlimited()) return "unlimited";
  std::string window = format_duration(rate.window);
  if (window.size() == 2 && window[0] == '1') window = window.substr(1);
  return std::to_string(rate.count) + "/" + window;
}

}  // namespace edgelink
