#pragma once

#include <cctz/time_zone.h>

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "create-service/clicks/link_clicks.hpp"
#include "create-service/clicks/stats.hpp"

namespace edgelink {

// A span of time, cut into points: a time zone's days, hours or minutes. The first and the last of
// those may lie partly outside it.
struct StatsRange {
  // Throws a 400 Problem that names the parameter at fault.
  StatsRange(const Settings& settings, const StatsQuery& query, std::size_t max_points = 10'000);

  // RFC 3339, with the zone's offset.
  std::string format(Time time) const;

  // The point that the instant belongs to, if it is in the span.
  std::optional<std::size_t> point_at(Time time) const;

  // Hands over a stored period's counts, each with its point.
  void spread(const Row& stored, const std::function<void(std::size_t, ClickCounts)>& add) const;

  // Reads how far back the stored counts are by the hour only, and warns if the range cuts those.
  void check_precision(Connection& connection);

  std::string interval;
  Period period;  // whose slots are fine enough for the interval
  std::string zone_name;
  cctz::time_zone zone;
  TimeSpan span;
  std::vector<Time> starts;           // of the points
  std::vector<std::string> warnings;  // each says how the counts differ from those asked for

 private:
  Time start_of_point(Time time) const;
  Time start_of_next_point(Time start) const;
  void fit_to_storage(Time oldest);
};

}  // namespace edgelink
