#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "common/click_batch.hpp"
#include "create-service/clicks/click_totals.hpp"
#include "create-service/clicks/tally.hpp"

namespace edgelink {

inline ClickCounts counts_of(const ClickRow& row) {
  return row.device == Device::kBot ? ClickCounts{.bots = row.count}
                                    : ClickCounts{.clicks = row.count};
}

inline ClickCounts counts_of(std::span<const ClickRow> rows) {
  ClickCounts counts;
  for (const ClickRow& row : rows) {
    counts += counts_of(row);
  }
  return counts;
}

// A person's referrer, country and device, as reports name them. They may point into the row.
std::array<std::string_view, 3> breakdown_labels(const ClickRow& row);

// A group is the links that had one tag, owner and domain when they were clicked.
enum class Subject { kLink, kGroup };
// A link's domain and code, or a group's tag, owner and domain.
using SubjectKey = std::array<std::string_view, 3>;
// A day has a slot for each quarter of an hour, and an hour one for each minute.
enum class Period { kDay, kHour };

// One of the four tables of sums.
struct PeriodTable {
  bool has_days() const { return period == Period::kDay; }
  std::string period_column() const { return has_days() ? "day" : "hour"; }
  std::string name() const {
    return (subject == Subject::kLink ? "click_link_" : "click_group_") + period_column() + "s";
  }
  // Clicks and bots by slot. A day has its referrers, countries and devices too.
  std::span<const std::string_view> tally_columns() const;

  Subject subject;
  Period period;
};

// Sums clicks by subject and period, and adds them to a table.
class PeriodSums {
 public:
  // Periods start `shift` minutes after midnight or the hour. Only links' hours may be shifted.
  explicit PeriodSums(PeriodTable table, std::uint32_t shift = 0) : table_(table), shift_(shift) {}

  // The key's texts must last until write().
  void add(const SubjectKey& key, std::span<const ClickRow> rows);
  std::size_t size() const { return sums_.size(); }

  // Reads, adds and writes back, so the caller must hold the lock on these subjects.
  void write(Connection& connection);

 private:
  struct Sums {
    ClickCounts counts;
    std::array<Tally, 5> tallies;  // in the order of tally_columns()
  };

  PeriodTable table_;
  std::uint32_t shift_;
  std::map<std::pair<std::uint32_t, SubjectKey>, Sums> sums_;  // by first minute and subject
};

// Adds a group's days and hours to those of another tag, if one is given, and deletes them.
void move_group(Connection& connection, const SubjectKey& group,
                std::optional<std::string_view> new_tag);

}  // namespace edgelink
