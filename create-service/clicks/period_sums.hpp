#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/click_batch.hpp"
#include "create-service/clicks/tally.hpp"
#include "create-service/links/find/link_clicks.hpp"

namespace edgelink {

inline constexpr std::uint32_t kMinutesPerDay = 24 * 60;

inline ClickCounts counts_of(const ClickRow& row) {
  return row.device == Device::kBot ? ClickCounts{.bots = row.count}
                                    : ClickCounts{.clicks = row.count};
}

// A person's referrer, country and device, as reports name them. They may point into the row.
std::array<std::string_view, 3> breakdown_labels(const ClickRow& row);

// The tags of the groups that a link with these tags is in: each once, and the empty one.
std::vector<std::string> group_tags(std::vector<std::string> tags);

// Sums clicks by subject and period, and adds them to one of the tables of days or hours.
class PeriodSums {
 public:
  enum Table { kLinkDays, kLinkHours, kGroupDays, kGroupHours };
  // A link's domain and code, or a group's tag, owner, domain and shard. The texts must last until
  // write().
  using Subject = std::array<std::string_view, 4>;

  // Periods start `shift` minutes after midnight or the hour. Only kLinkHours may be shifted.
  explicit PeriodSums(Table table, std::uint32_t shift = 0) : table_(table), shift_(shift) {}

  void add(const Subject& subject, std::span<const ClickRow> rows);
  // A day from one of the readers in link_clicks.hpp.
  void add_day(const Subject& subject, const Row& day);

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

}  // namespace edgelink
