#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/base/settings.hpp"
#include "create-service/base/time.hpp"
#include "create-service/clicks/tally.hpp"
#include "create-service/links/domains.hpp"
#include "create-service/store/link_row.hpp"
#include "create-service/store/postgres.hpp"

namespace edgelink {

inline constexpr std::int64_t kMaxSeriesPoints = 10'000;
inline constexpr std::int64_t kMaxStatsListLength = 1000;

// RFC 3339, or a date for its start in UTC. Anything else is a 400 Problem that names `field`.
Time parse_range_bound(std::string_view field, std::string_view text);

// What a reader must know in order to trust the counts.
struct Coverage {
  std::optional<Time> as_of;  // unset until the aggregator has run
  std::optional<Time> cdn_logs_through;
  bool omits_cdn_hits = true;
  std::string note;
};

struct StatsQuery {
  std::string_view interval = "day";  // or "hour" or "minute"
  std::optional<Time> from;
  std::optional<Time> to;
  std::size_t limit = 10;  // of each breakdown
};

struct SeriesPoint {
  Time start;
  std::int64_t clicks = 0;
  std::int64_t bots = 0;
};

struct LinkStats {
  std::string domain;
  std::string code;
  std::string short_url;
  // For the link's whole life. `clicks` includes the last two.
  std::int64_t clicks = 0;
  std::int64_t bots = 0;
  std::int64_t imported_clicks = 0;
  std::int64_t cdn_clicks = 0;
  Coverage coverage;

  // The range asked for, widened to whole intervals and cut to what is kept. `to` is exclusive.
  std::string interval;
  Time from;
  Time to;
  std::vector<SeriesPoint> series;
  // For the whole UTC days that the range touches.
  std::vector<LabelCount> referrers;
  std::vector<LabelCount> countries;
  std::vector<LabelCount> devices;

  SeriesPoint range_total() const;
};

struct TopQuery {
  std::optional<std::string> owner;  // unset: everybody's
  // With neither, links are ranked by their totals; else by the whole UTC days that they touch.
  std::optional<Time> from;
  std::optional<Time> to;
  std::int64_t limit = 10;
};

struct TopLink {
  std::string domain;
  std::string code;
  std::string short_url;
  std::string url;
  std::string title;
  std::int64_t clicks = 0;
  std::int64_t bots = 0;
};

struct TopLinks {
  std::vector<TopLink> links;
  Coverage coverage;
};

// Reads the counts. A bad query is a 400 Problem.
struct ClickStats {
  const Settings& settings;
  Database& database;
  const Domains& domains;

  LinkStats of_link(const Link& link, const StatsQuery& query) const;
  TopLinks top_links(const TopQuery& query) const;
};

}  // namespace edgelink
