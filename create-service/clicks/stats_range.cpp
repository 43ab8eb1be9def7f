#include "create-service/clicks/stats_range.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <filesystem>

#include "create-service/base/problem.hpp"
#include "create-service/clicks/click_jobs.hpp"

namespace edgelink {
namespace {

using QuarterHours = std::chrono::duration<std::int64_t, std::ratio<900>>;

cctz::time_zone zone_named(const std::string& name) {
  // cctz opens any path that it is given, and remembers every name, even one that it cannot load.
  // So it gets only the names of the zone files.
  const bool is_plain = !name.empty() && name.size() <= 64 && name[0] >= 'A' && name[0] <= 'Z' &&
                        name.find_first_of(".:") == std::string::npos &&
                        name.find("//") == std::string::npos;
  cctz::time_zone zone = cctz::utc_time_zone();
  if (name == "UTC") return zone;
  if (std::error_code ignored;
      !is_plain || !std::filesystem::is_regular_file("/usr/share/zoneinfo/" + name, ignored) ||
      !cctz::load_time_zone(name, &zone)) {
    throw bad_field("tz", "must be an IANA time zone, such as Europe/Berlin or UTC");
  }
  return zone;
}

int default_points(std::string_view interval) {
  if (interval == "day") return 30;
  if (interval == "hour") return 24;
  if (interval == "minute") return 60;
  throw bad_field("interval", "must be minute, hour or day");
}

Time read_bound(std::string_view field, const std::string& text, const cctz::time_zone& zone) {
  if (const auto time = parse_rfc3339(text)) return *time;
  if (const auto utc_midnight = parse_rfc3339(text + "T00:00:00Z")) {
    return cctz::convert(cctz::convert(*utc_midnight, cctz::utc_time_zone()), zone);
  }
  throw bad_field(field,
                  "must be a date such as 2030-01-31 or a time such as 2030-01-31T12:00:00Z "
                  "(in a URL, write + as %2B)");
}

}  // namespace

StatsRange::StatsRange(const Settings& settings, const StatsQuery& query, std::size_t max_points)
    : interval(query.interval),
      period(interval == "minute" ? Period::kHour : Period::kDay),
      zone_name(query.zone),
      zone(zone_named(query.zone)) {
  const int points = default_points(interval);
  const bool by_minute = period == Period::kHour;
  const Time now = current_time();
  const Time oldest =
      by_minute ? oldest_click_minute(settings, now) : oldest_click_day(settings, now);
  span.to = query.to ? read_bound("to", *query.to, zone) : start_of_next_point(start_of_point(now));
  if (query.from) {
    span.from = read_bound("from", *query.from, zone);
    if (span.from >= (query.to ? span.to : now)) {
      throw bad_field("from", query.to ? "must be earlier than to" : "must be in the past");
    }
  }
  if (span.to <= oldest) {
    throw bad_field("to",
                    fmt::format("is too early: counts by the {} are kept from {} (clicks.keep_{})",
                                interval, format(oldest), by_minute ? "minutes" : "days"));
  }
  if (!query.from) {
    span.from = span.to;
    for (int i = 0; i < points; ++i) {
      span.from = std::max(start_of_point(span.from - Time::duration(1)), oldest);
    }
  }
  fit_to_storage(oldest);

  for (Time at = start_of_point(span.from); at < span.to; at = start_of_next_point(at)) {
    if (starts.size() == max_points) {
      throw bad_field("from", fmt::format("and to are more than {} {}s apart; narrow the range",
                                          max_points, interval));
    }
    starts.push_back(at);
  }
}

Time StatsRange::start_of_point(Time time) const {
  if (interval == "minute") return std::chrono::floor<std::chrono::minutes>(time);
  const cctz::civil_second local = cctz::convert(time, zone);
  if (interval == "day") return cctz::convert(cctz::civil_day(local), zone);
  // By the time elapsed, because when the clocks go back a local hour comes twice.
  return std::chrono::floor<std::chrono::seconds>(time) -
         std::chrono::seconds(local.minute() * 60 + local.second());
}

Time StatsRange::start_of_next_point(Time start) const {
  if (interval == "minute") return start + std::chrono::minutes(1);
  const cctz::civil_second local = cctz::convert(start, zone);
  if (interval == "day") return cctz::convert(cctz::civil_day(local) + 1, zone);
  return start + std::chrono::seconds(3600 - local.minute() * 60 - local.second());
}

void StatsRange::fit_to_storage(Time oldest) {
  using std::chrono::ceil, std::chrono::floor, std::chrono::minutes;
  if (span.from < oldest) {
    span.from = oldest;
    warnings.push_back(fmt::format("Counts by the {} are kept from {}, so the range starts there.",
                                   interval, format(oldest)));
  }
  const bool by_minute = period == Period::kHour;
  const TimeSpan asked = span;
  span = by_minute ? TimeSpan{floor<minutes>(asked.from), ceil<minutes>(asked.to)}
                   : TimeSpan{floor<QuarterHours>(asked.from), ceil<QuarterHours>(asked.to)};
  if (span.from != asked.from || span.to != asked.to) {
    warnings.push_back(fmt::format("These counts are kept by the {}, so the range is {} to {}.",
                                   by_minute ? "minute" : "quarter of an hour", format(span.from),
                                   format(span.to)));
  }
}

std::string StatsRange::format(Time time) const {
  if (zone_name == "UTC") return format_rfc3339(time);
  const int offset = zone.lookup(time).offset / 60;
  std::string text = format_rfc3339(time + std::chrono::minutes(offset));
  text.pop_back();
  return fmt::format("{}{}{:02}:{:02}", text, offset < 0 ? '-' : '+', std::abs(offset) / 60,
                     std::abs(offset) % 60);
}

std::optional<std::size_t> StatsRange::point_at(Time time) const {
  if (!span.contains(time)) return std::nullopt;
  return std::ranges::upper_bound(starts, time) - starts.begin() - 1;
}

void StatsRange::spread(const Row& stored,
                        const std::function<void(std::size_t, ClickCounts)>& add) const {
  const std::chrono::minutes length(period == Period::kDay ? 24 * 60 : 60);
  const std::chrono::minutes slot(period == Period::kDay ? 15 : 1);
  const Time start = stored.time(kPeriodStart);
  const auto point = point_at(start);
  if (point && point == point_at(start + length - Time::duration(1))) {
    return add(*point, {stored.integer(kPeriodClicks), stored.integer(kPeriodBots)});
  }
  // A year by hour has 70,000 slots, so each is looked for only among its period's points.
  const auto first = std::ranges::upper_bound(starts, start);
  const auto last = std::upper_bound(first, starts.end(), start + length);
  for (const PeriodColumn column : {kPeriodClicksBySlot, kPeriodBotsBySlot}) {
    for_each_count(stored.text(column), [&](std::string_view label, std::int64_t count) {
      const Time at = start + slot * parse_number<int>(label).value_or(0);
      if (!span.contains(at)) return;
      add(static_cast<std::size_t>(std::upper_bound(first, last, at) - starts.begin() - 1),
          column == kPeriodClicksBySlot ? ClickCounts{count, 0} : ClickCounts{0, count});
    });
  }
}

void StatsRange::check_precision(Connection& connection) {
  const auto before =
      connection.query("SELECT hourly_before FROM click_coverage")[0].optional_time(0);
  if (!before || period != Period::kDay) return;
  const auto cuts_an_hour = [&](Time bound) {
    return bound < *before && bound != std::chrono::floor<std::chrono::hours>(bound);
  };
  if (cuts_an_hour(span.from) || cuts_an_hour(span.to) ||
      std::ranges::any_of(starts, cuts_an_hour)) {
    warnings.push_back(fmt::format(
        "Before {}, clicks were kept only by their hour in UTC. That is too coarse for this range, "
        "so each such hour is counted where it begins.",
        format(*before)));
  }
}

}  // namespace edgelink
