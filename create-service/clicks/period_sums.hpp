#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "common/click_batch.hpp"
#include "create-service/clicks/click_totals.hpp"
#include "create-service/clicks/tally.hpp"

namespace edgelink {

inline constexpr std::uint32_t kMinutesPerDay = 24 * 60;

inline ClickCounts counts_of(const ClickRow& row) {
  return row.device == Device::kBot ? ClickCounts{.bots = row.count}
                                    : ClickCounts{.clicks = row.count};
}

// A person's referrer, country and device, as reports name them. They may point into the row.
std::array<std::string_view, 3> breakdown_labels(const ClickRow& row);

// Sums clicks by subject and period, and adds them to one of the tables of days or hours.
class PeriodSums {
 public:
  enum Table { kLinkDays, kLinkHours, kGroupDays, kGroupHours };
  // A link's domain and code, or a group's tag, owner and domain. The texts must last until
  // write().
  using Subject = std::array<std::string_view, 3>;

  // Periods start `shift` minutes after midnight or the hour. Only kLinkHours may be shifted.
  explicit PeriodSums(Table table, std::uint32_t shift = 0) : table_(table), shift_(shift) {}

  void add(const Subject& subject, std::span<const ClickRow> rows);

  // Reads, adds and writes back, so the caller must hold the lock on these subjects.
  void write(Connection& connection);

 private:
  struct Sums {
    ClickCounts counts;
    std::array<Tally, 5> tallies;  // clicks and bots by slot, then the breakdowns
  };
  using AllSums = std::map<std::pair<std::uint32_t, Subject>, Sums>;  // by first minute

  bool has_days() const { return table_ == kLinkDays || table_ == kGroupDays; }
  void write_some(Connection& connection, std::span<AllSums::value_type* const> some) const;

  Table table_;
  std::uint32_t shift_;
  AllSums sums_;
};

// Adds a group's days and hours to those of another tag, if one is given, and deletes them.
void move_group(Connection& connection, const PeriodSums::Subject& group,
                std::optional<std::string_view> new_tag);

}  // namespace edgelink
