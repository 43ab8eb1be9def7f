#pragma once

#include <cctz/time_zone.h>

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/base/settings.hpp"
#include "create-service/base/time.hpp"
#include "create-service/clicks/link_clicks.hpp"

namespace edgelink {

inline constexpr std::size_t kMaxSeriesPoints = 10'000;

// As it was typed. `from` and `to` are RFC 3339 times, or dates in the zone.
struct RangeQuery {
  std::string interval = "day";  // or "hour" or "minute"
  std::optional<std::string> from;
  std::optional<std::string> to;
  std::string zone = "UTC";
};

// A span of time, cut into a time zone's days, hours or minutes. The first and the last of those
// may lie partly outside it.
class StatsRange {
 public:
  // Throws a 400 Problem that names the parameter at fault.
  StatsRange(const Settings& settings, const RangeQuery& query,
             std::size_t max_points = kMaxSeriesPoints);

  const std::string& interval() const { return interval_; }
  const std::string& zone() const { return zone_name_; }
  TimeSpan span() const { return span_; }
  const std::vector<Time>& starts() const { return starts_; }
  PeriodKind period_kind() const {
    return interval_ == "minute" ? PeriodKind::kHours : PeriodKind::kDays;
  }

  // RFC 3339, with the zone's offset.
  std::string format(Time time) const;

  // The point that the instant belongs to, if it is in the span.
  std::optional<std::size_t> point_at(Time time) const;

  // Hands over a period's counts, each with its point.
  void spread(const Row& period, const std::function<void(std::size_t, ClickCounts)>& add) const;

  // Reads how far back the stored counts are by the hour only, and warns if the range cuts those.
  void check_precision(Connection& connection);

  // Each says how the counts differ from those asked for.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  Time read_bound(std::string_view field, const std::string& text) const;
  Time start_of_point(Time time) const;
  Time start_of_next_point(Time start) const;
  void fit_to_storage(Time oldest);
  bool lies_in_one_point(Time start, Duration length) const;

  std::string interval_;
  std::string zone_name_;
  cctz::time_zone zone_;
  TimeSpan span_;
  std::vector<Time> starts_;
  std::vector<std::string> warnings_;
};

}  // namespace edgelink
