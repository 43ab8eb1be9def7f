#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "create-service/base/json_fwd.hpp"
#include "create-service/clicks/stats_range.hpp"

namespace edgelink {

// The series and the breakdowns of a range, for a link or a group.
class ClickReport {
 public:
  // Reads the subject's stored periods.
  ClickReport(Connection& connection, StatsRange range, Subject subject,
              const LinkFilter& selection);

  // Adds clicks that are not yet in those.
  void add(std::span<const ClickRow> rows);

  ClickCounts total() const { return total_; }

  // `head` has the first members of the JSON reply: the subject, its counts, and their coverage.
  std::string text(Json head, const StatsQuery& query) const;

 private:
  void add(std::size_t point, ClickCounts counts);
  std::vector<std::string> warnings() const;
  std::string json(Json head, std::size_t limit) const;
  std::string csv(const Json& head, std::size_t limit) const;
  std::string chart(const Json& head, std::size_t limit) const;

  StatsRange range_;
  std::vector<ClickCounts> series_;  // one for each of range_.starts
  ClickCounts total_;
  // Breakdowns are kept by the UTC day, so they are for the days that the range touches.
  TimeSpan breakdown_span_;
  std::int64_t breakdown_clicks_ = 0;
  std::array<Tally, 3> breakdowns_;  // referrers, countries and devices
};

}  // namespace edgelink
