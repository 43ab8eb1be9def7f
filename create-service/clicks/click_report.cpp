#include "create-service/clicks/click_report.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "create-service/base/files/csv_writer.hpp"
#include "create-service/base/files/progress.hpp"
#include "create-service/base/json.hpp"

namespace edgelink {
namespace {

constexpr int kChartBarCells = 40;

// What each breakdown is called in each format.
struct BreakdownNames {
  const char* json;
  std::string_view csv;
  std::string_view chart;
};
constexpr BreakdownNames kBreakdowns[] = {{"referrers", "referrer", "Referrers"},
                                          {"countries", "country", "Countries"},
                                          {"devices", "device", "Devices"}};

// Anything above zero shows.
std::string chart_bar(std::int64_t count, std::int64_t largest) {
  constexpr std::string_view kEighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  if (count <= 0) return {};
  const double share = static_cast<double>(count) / static_cast<double>(largest);
  const int eighths = std::max(1, static_cast<int>(share * kChartBarCells * 8));
  std::string bar = " ";
  for (int cell = 0; cell < eighths / 8; ++cell) {
    bar += "█";
  }
  return bar.append(kEighths[eighths % 8]);
}

std::string count_text(std::int64_t count) {
  return with_thousands(static_cast<std::uint64_t>(count));
}

std::string bar_chart(std::string_view title, const std::vector<LabelCount>& bars) {
  if (bars.empty()) return {};
  std::size_t label_width = 0;
  std::int64_t largest = 0;
  for (const auto& [label, count] : bars) {
    label_width = std::max(label_width, label.size());
    largest = std::max(largest, count);
  }
  std::string chart = fmt::format("\n{}\n", title);
  for (const auto& [label, count] : bars) {
    chart += fmt::format("  {:<{}}  {:>{}}{}\n", label, label_width, count_text(count),
                         count_text(largest).size(), chart_bar(count, largest));
  }
  return chart;
}

// "tag sms, owner ads"
std::string group_name(const Json& head) {
  std::string name;
  for (const char* kind : {"tag", "domain", "owner"}) {
    if (head[kind].is_null()) continue;
    name += fmt::format("{}{} {}", name.empty() ? "" : ", ", kind, head[kind].get<std::string>());
  }
  return name.empty() ? "all links" : name;
}

std::string as_of_text(const Json& head) {
  return head["as_of"].is_null() ? "" : head["as_of"].get<std::string>();
}

}  // namespace

ClickReport::ClickReport(Connection& connection, StatsRange range, Subject subject,
                         const LinkFilter& selection)
    : range_(std::move(range)),
      series_(range_.starts.size()),
      breakdown_span_{std::chrono::floor<std::chrono::days>(range_.span.from),
                      std::chrono::ceil<std::chrono::days>(range_.span.to)} {
  range_.check_precision(connection);
  const auto add_to_series = [&](const Row& period) {
    range_.spread(period, [&](std::size_t point, ClickCounts counts) { add(point, counts); });
  };
  if (range_.period == Period::kHour) {
    read_periods(connection, {subject, Period::kHour}, range_.span, selection, add_to_series);
  }
  read_periods(connection, {subject, Period::kDay}, range_.span, selection, [&](const Row& day) {
    if (range_.period == Period::kDay) add_to_series(day);
    breakdown_clicks_ += day.integer(kPeriodClicks);
    for (int column = kPeriodBreakdowns; Tally & tally : breakdowns_) {
      tally.add_text(day.text(column++));
    }
  });
}

void ClickReport::add(std::size_t point, ClickCounts counts) {
  series_[point] += counts;
  total_ += counts;
}

void ClickReport::add(std::span<const ClickRow> rows) {
  for (const ClickRow& row : rows) {
    const Time time = from_unix_ms(std::int64_t{row.minute} * 60'000);
    if (const auto point = range_.point_at(time)) add(*point, counts_of(row));
    if (row.device == Device::kBot || !breakdown_span_.contains(time)) continue;
    breakdown_clicks_ += row.count;
    for (std::size_t i = 0; const std::string_view label : breakdown_labels(row)) {
      breakdowns_[i++].add(label, row.count);
    }
  }
}

std::vector<std::string> ClickReport::warnings() const {
  std::vector<std::string> all = range_.warnings;
  if (breakdown_clicks_ != total_.clicks) {
    all.push_back(fmt::format(
        "Referrers, countries and devices are kept by the day in UTC, so they are for the {} "
        "clicks from {} to {}.",
        breakdown_clicks_, range_.format(breakdown_span_.from), range_.format(breakdown_span_.to)));
  }
  return all;
}

std::string ClickReport::text(Json head, const StatsQuery& query) const {
  const auto limit = static_cast<std::size_t>(query.limit);
  if (query.format == StatsFormat::kJson) return json(std::move(head), limit);
  return query.format == StatsFormat::kCsv ? csv(head, limit) : chart(head, limit);
}

std::string ClickReport::json(Json head, std::size_t limit) const {
  head["warnings"] = warnings();
  head["range"] = {{"from", range_.format(range_.span.from)},
                   {"to", range_.format(range_.span.to)},
                   {"interval", range_.interval},
                   {"tz", range_.zone_name},
                   {"clicks", total_.clicks},
                   {"bots", total_.bots},
                   {"exact", range_.warnings.empty()}};
  head["breakdown_range"] = {{"from", range_.format(breakdown_span_.from)},
                             {"to", range_.format(breakdown_span_.to)},
                             {"clicks", breakdown_clicks_},
                             {"exact", breakdown_clicks_ == total_.clicks}};
  for (std::size_t i = 0; i < breakdowns_.size(); ++i) {
    Json& list = head[kBreakdowns[i].json] = Json::array();
    for (const auto& [label, count] : breakdowns_[i].top(limit)) {
      list.push_back({{"name", label}, {"clicks", count}});
    }
  }
  // Written as text, since building a year of hours as objects takes longer than reading them.
  std::string text = json_text(head);
  text.back() = ',';
  text += R"("series":[)";
  for (std::size_t i = 0; i < series_.size(); ++i) {
    if (i > 0) text += ',';
    fmt::format_to(std::back_inserter(text),
                   FMT_COMPILE(R"({{"start":"{}","clicks":{},"bots":{}}})"),
                   range_.format(range_.starts[i]), series_[i].clicks, series_[i].bots);
  }
  return text + "]}";
}

std::string ClickReport::csv(const Json& head, std::size_t limit) const {
  const bool is_link = head.contains("code");
  const std::string name = is_link ? head["code"].get<std::string>() : group_name(head);
  std::string text;
  CsvWriter csv(text);
  csv.row({"kind", "name", "clicks", "bots"});
  csv.cell("total").text_cell(name).row(
      {std::to_string(total_.clicks), std::to_string(total_.bots)});
  if (is_link)
    csv.cell("all_time").text_cell(name).row({head["clicks"].dump(), head["bots"].dump()});
  csv.row({"as_of", as_of_text(head), "", ""});
  csv.row({"note", head["note"].get<std::string>(), "", ""});
  for (const std::string& warning : warnings()) {
    csv.row({"warning", warning, "", ""});
  }
  for (std::size_t i = 0; i < series_.size(); ++i) {
    csv.row({range_.interval, range_.format(range_.starts[i]), std::to_string(series_[i].clicks),
             std::to_string(series_[i].bots)});
  }
  for (std::size_t i = 0; i < breakdowns_.size(); ++i) {
    for (const auto& [label, count] : breakdowns_[i].top(limit)) {
      csv.cell(kBreakdowns[i].csv).text_cell(label).row({std::to_string(count), ""});
    }
  }
  return text;
}

std::string ClickReport::chart(const Json& head, std::size_t limit) const {
  const std::string as_of = as_of_text(head);
  std::string text = fmt::format(
      "{}\nClicks: {}   Bots: {}{}\n",
      head.contains("short_url") ? head["short_url"].get<std::string>() : group_name(head),
      count_text(head["clicks"]), count_text(head["bots"]),
      as_of.empty() ? "" : "   Complete up to " + as_of);
  if (const auto imported = head.value("imported_clicks", std::int64_t{0}); imported > 0) {
    text += fmt::format("{} of the clicks were imported with the link, and have no dates.\n",
                        count_text(imported));
  }
  text += head["note"].get<std::string>() + "\n";
  for (const std::string& warning : warnings()) {
    text += warning + "\n";
  }
  std::vector<std::string> labels(series_.size());
  std::vector<LabelCount> points;
  for (std::size_t i = 0; i < series_.size(); ++i) {
    labels[i] = range_.format(range_.starts[i]);
    labels[i][10] = ' ';
    labels[i].resize(range_.interval == "day" ? 10 : 16);
    points.emplace_back(labels[i], series_[i].clicks);
  }
  text += bar_chart(fmt::format("By {} ({}), {} in all", range_.interval, range_.zone_name,
                                count_text(total_.clicks)),
                    points);
  std::string own_range;
  if (breakdown_clicks_ != total_.clicks) {
    own_range = fmt::format(" from {} to {}, {} in all", range_.format(breakdown_span_.from),
                            range_.format(breakdown_span_.to), count_text(breakdown_clicks_));
  }
  for (std::size_t i = 0; i < breakdowns_.size(); ++i) {
    text += bar_chart(std::string(kBreakdowns[i].chart) + own_range, breakdowns_[i].top(limit));
  }
  return text;
}

}  // namespace edgelink
