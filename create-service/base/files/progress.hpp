#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace edgelink {

// A progress bar with rate and time left on standard error, if that is a terminal. It is erased on
// destruction. Without a total it shows only the count and the rate.
//   Progress progress("lines", input.total_bytes());
//   progress.update(input.bytes_read(), line_count);
class Progress {
 public:
  explicit Progress(std::string unit = "", std::optional<std::uint64_t> total = std::nullopt);
  ~Progress() { clear(); }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  // `done` is measured like the total; `items` counts units. Cheap enough to call for every line.
  void update(std::uint64_t done, std::uint64_t items);
  // In place of the bar, for work that has nothing to count.
  void show(std::string_view status);
  void set_total(std::optional<std::uint64_t> total) { total_ = total; }
  // Erases the bar, so that something else can be printed.
  void clear();

 private:
  std::string unit_;
  std::optional<std::uint64_t> total_;
  bool on_terminal_;
  bool shown_ = false;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point next_draw_ = started_;
};

// "[#####---------------]  25%  1,000 rows  500/s  0:06 left"
std::string progress_text(std::string_view unit, std::uint64_t items,
                          std::optional<double> fraction_done, double seconds);

// "1,234,567"
std::string with_thousands(std::uint64_t number);

}  // namespace edgelink
