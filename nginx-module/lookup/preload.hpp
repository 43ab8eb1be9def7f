#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "nginx-module/lookup/transport.hpp"
#include "nginx-module/lookup/zone.hpp"

namespace edgelink {

// Keeps every link in the zone. The load of known codes reads pages of whole links for it, and
// then come those of each change that the zone has applied. All progress is in the zone, so
// any worker may take any step, even twice.
class Preload {
 public:
  enum class Status { kOff, kLoading, kComplete, kFull };
  static constexpr std::array<std::string_view, 4> kStatusNames{"off", "loading", "complete",
                                                                "full"};

  explicit Preload(Zone& zone) noexcept : zone_(zone), progress_(zone.preload()) {}

  // kComplete leaves aside the changes after fetched_through.
  Status status() const noexcept;
  bool wants_links() const noexcept;
  bool holds_every_link() const noexcept;
  // The same, but for changes that have been polled since a fetch at `since_ms` or later.
  bool keeps_up(std::int64_t since_ms) const noexcept;
  // Whether the filter of known codes could be made from the zone's links alone.
  bool has_every_key() const noexcept;
  // The zone's bytes for each link like those that it holds, overheads included; 0 with none.
  std::int64_t bytes_per_link() const noexcept;

  // What the filter or the preload needs next, if anything.
  std::optional<CodePageRequest> next_page() const;
  // Takes one of a page's links. False if the page must be read again.
  bool store(const HashedKey& key, const Answer& answer, std::int64_t epoch_when_asked,
             std::int64_t fresh_until_ms) const noexcept;
  // Once each link has been stored, or if no links are wanted.
  void finish_page(const CodePageRequest& request, const CodePage& page,
                   std::int64_t now_ms) const noexcept;

  // For a new zone that has been given every link up to its cursor.
  void skip_load() const noexcept;

 private:
  Zone& zone_;
  PreloadProgress& progress_;
};

}  // namespace edgelink
