#include "create-service/clicks/stats_output.hpp"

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

std::string as_of_text(const Coverage& coverage) {
  return coverage.as_of ? format_rfc3339(*coverage.as_of) : "";
}

void add_coverage(Json& json, const Coverage& coverage) {
  json["as_of"] = json_or_null(coverage.as_of);
  json["omits_cdn_hits"] = coverage.omits_cdn_hits;
  json["cdn_logs_through"] = json_or_null(coverage.cdn_logs_through);
  json["note"] = coverage.note;
}

Json breakdown_json(const std::vector<LabelCount>& counts) {
  Json list = Json::array();
  for (const auto& [label, count] : counts) {
    list.push_back({{"name", label}, {"clicks", count}});
  }
  return list;
}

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

}  // namespace

std::string stats_json_text(const LinkStats& stats) {
  Json json{{"code", stats.code},
            {"domain", stats.domain},
            {"short_url", stats.short_url},
            {"clicks", stats.clicks},
            {"bots", stats.bots},
            {"imported_clicks", stats.imported_clicks},
            {"cdn_clicks", stats.cdn_clicks}};
  add_coverage(json, stats.coverage);
  const SeriesPoint total = stats.range_total();
  json["range"] = {{"from", format_rfc3339(stats.from)},
                   {"to", format_rfc3339(stats.to)},
                   {"interval", stats.interval},
                   {"clicks", total.clicks},
                   {"bots", total.bots}};
  json["referrers"] = breakdown_json(stats.referrers);
  json["countries"] = breakdown_json(stats.countries);
  json["devices"] = breakdown_json(stats.devices);
  // Written as text, since building a year of hours as objects takes longer than reading them.
  std::string text = json_text(json);
  text.back() = ',';
  text += R"("series":[)";
  for (const SeriesPoint& point : stats.series) {
    if (text.back() != '[') text += ',';
    fmt::format_to(std::back_inserter(text),
                   FMT_COMPILE(R"({{"start":"{}","clicks":{},"bots":{}}})"),
                   format_rfc3339(point.start), point.clicks, point.bots);
  }
  text += "]}";
  return text;
}

std::string stats_csv(const LinkStats& stats) {
  std::string text;
  CsvWriter csv(text);
  csv.row({"kind", "name", "clicks", "bots"});
  csv.cell("total").text_cell(stats.code);
  csv.row({std::to_string(stats.clicks), std::to_string(stats.bots)});
  csv.row({"as_of", as_of_text(stats.coverage), "", ""});
  csv.row({"note", stats.coverage.note, "", ""});
  for (const SeriesPoint& point : stats.series) {
    csv.row({stats.interval, format_rfc3339(point.start), std::to_string(point.clicks),
             std::to_string(point.bots)});
  }
  const auto write = [&](std::string_view kind, const std::vector<LabelCount>& counts) {
    for (const auto& [label, count] : counts) {
      csv.cell(kind).text_cell(label).row({std::to_string(count), ""});
    }
  };
  write("referrer", stats.referrers);
  write("country", stats.countries);
  write("device", stats.devices);
  return text;
}

std::string stats_chart(const LinkStats& stats) {
  std::string text = fmt::format("{}\nClicks: {}   Bots: {}", stats.short_url,
                                 count_text(stats.clicks), count_text(stats.bots));
  if (stats.coverage.as_of) text += "   Complete up to " + as_of_text(stats.coverage);
  if (stats.imported_clicks > 0) {
    text += fmt::format("\n{} of the clicks were imported with the link, and have no dates.",
                        count_text(stats.imported_clicks));
  }
  text += "\n" + stats.coverage.note + "\n";

  std::vector<LabelCount> periods;
  for (const SeriesPoint& point : stats.series) {
    std::string label = format_rfc3339(point.start);
    label[10] = ' ';
    label.resize(stats.interval == "day" ? 10 : 16);
    periods.push_back({label, point.clicks});
  }
  const std::string title =
      fmt::format("By {} (UTC), {} in all", stats.interval, count_text(stats.range_total().clicks));
  return text + bar_chart(title, periods) + bar_chart("Referrers", stats.referrers) +
         bar_chart("Countries", stats.countries) + bar_chart("Devices", stats.devices);
}

Json top_links_json(const TopLinks& top) {
  Json json{{"links", Json::array()}};
  for (const TopLink& link : top.links) {
    json["links"].push_back({{"code", link.code},
                             {"domain", link.domain},
                             {"short_url", link.short_url},
                             {"url", link.url.empty() ? Json() : Json(link.url)},
                             {"title", link.title.empty() ? Json() : Json(link.title)},
                             {"clicks", link.clicks},
                             {"bots", link.bots}});
  }
  add_coverage(json, top.coverage);
  return json;
}

std::string top_links_csv(const TopLinks& top) {
  std::string text;
  CsvWriter csv(text);
  csv.row({"code", "domain", "short_url", "url", "title", "clicks", "bots", "as_of", "note"});
  for (const TopLink& link : top.links) {
    csv.text_cell(link.code).cell(link.domain).cell(link.short_url).cell(link.url);
    csv.text_cell(link.title)
        .row({std::to_string(link.clicks), std::to_string(link.bots), as_of_text(top.coverage),
              top.coverage.note});
  }
  return text;
}

}  // namespace edgelink
