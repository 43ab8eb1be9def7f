#include "create-service/base/files/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

namespace edgelink {
namespace {

std::string clock_text(double seconds) {
  const auto whole = static_cast<std::uint64_t>(seconds);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

std::string with_thousands(std::uint64_t number) {
  return fmt::format("{}", fmt::group_digits(number));
}

std::string progress_text(std::string_view unit, std::uint64_t items,
                          std::optional<double> fraction_done, double seconds) {
  constexpr std::size_t kWidth = 20;
  const double rate = seconds > 0 ? static_cast<double>(items) / seconds : 0;
  std::string counts = fmt::format("{} {}  {}/s", with_thousands(items), unit,
                                   with_thousands(static_cast<std::uint64_t>(rate)));
  if (!fraction_done) return counts;
  const double done = std::clamp(*fraction_done, 0.0, 1.0);
  std::string bar(static_cast<std::size_t>(done * kWidth), '#');
  bar.resize(kWidth, '-');
  const std::string left = done > 0 ? "  " + clock_text(seconds * (1 - done) / done) + " left" : "";
  return fmt::format("[{}] {:3}%  {}{}", bar, static_cast<int>(done * 100), counts, left);
}

Progress::Progress(std::string unit, std::optional<std::uint64_t> total)
    : unit_(std::move(unit)), total_(total), on_terminal_(::isatty(STDERR_FILENO) == 1) {}

void Progress::update(std::uint64_t done, std::uint64_t items) {
  if (!on_terminal_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_draw_) return;
  next_draw_ = now + std::chrono::milliseconds(100);
  std::optional<double> fraction;
  if (total_.value_or(0) > 0) fraction = static_cast<double>(done) / static_cast<double>(*total_);
  const std::chrono::duration<double> elapsed = now - started_;
  show(progress_text(unit_, items, fraction, elapsed.count()));
}

void Progress::show(std::string_view status) {
  if (!on_terminal_) return;
  fmt::print(stderr, "\r{}\x1b[K", status);
  shown_ = true;
}

void Progress::clear() {
  if (std::exchange(shown_, false)) std::fputs("\r\x1b[K", stderr);
}

}  // namespace edgelink
