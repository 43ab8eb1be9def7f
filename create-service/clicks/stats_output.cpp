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

// `json` has what the report is on.
std::string report_json_text(Json json, const ClickReport& report) {
  const StatsRange& range = report.range;
  add_coverage(json, report.coverage);
  json["warnings"] = report.warnings();
  json["range"] = {{"from", range.format(range.span().from)},
                   {"to", range.format(range.span().to)},
                   {"interval", range.interval()},
                   {"tz", range.zone()},
                   {"clicks", report.total.clicks},
                   {"bots", report.total.bots},
                   {"exact", range.warnings().empty()}};
  json["breakdown_range"] = {{"from", range.format(report.breakdown_span.from)},
                             {"to", range.format(report.breakdown_span.to)},
                             {"clicks", report.breakdown_clicks},
                             {"exact", report.breakdown_clicks == report.total.clicks}};
  json["referrers"] = breakdown_json(report.referrers);
  json["countries"] = breakdown_json(report.countries);
  json["devices"] = breakdown_json(report.devices);
  // Written as text, since building a year of hours as objects takes longer than reading them.
  std::string text = json_text(json);
  text.back() = ',';
  text += R"("series":[)";
  for (std::size_t i = 0; i < report.series.size(); ++i) {
    if (i > 0) text += ',';
    fmt::format_to(std::back_inserter(text),
                   FMT_COMPILE(R"({{"start":"{}","clicks":{},"bots":{}}})"),
                   range.format(range.starts()[i]), report.series[i].clicks, report.series[i].bots);
  }
  text += "]}";
  return text;
}

std::string report_csv(std::string_view name, const ClickReport& report,
                       std::optional<ClickCounts> all_time = {}) {
  const StatsRange& range = report.range;
  std::string text;
  CsvWriter csv(text);
  csv.row({"kind", "name", "clicks", "bots"});
  const auto write_sum = [&](std::string_view kind, ClickCounts sum) {
    csv.cell(kind).text_cell(name).row({std::to_string(sum.clicks), std::to_string(sum.bots)});
  };
  write_sum("total", report.total);
  if (all_time) write_sum("all_time", *all_time);
  csv.row({"as_of", as_of_text(report.coverage), "", ""});
  csv.row({"note", report.coverage.note, "", ""});
  for (const std::string& warning : report.warnings()) {
    csv.row({"warning", warning, "", ""});
  }
  for (std::size_t i = 0; i < report.series.size(); ++i) {
    csv.row({range.interval(), range.format(range.starts()[i]),
             std::to_string(report.series[i].clicks), std::to_string(report.series[i].bots)});
  }
  const auto write = [&](std::string_view kind, const std::vector<LabelCount>& counts) {
    for (const auto& [label, count] : counts) {
      csv.cell(kind).text_cell(label).row({std::to_string(count), ""});
    }
  };
  write("referrer", report.referrers);
  write("country", report.countries);
  write("device", report.devices);
  return text;
}

std::string chart_heading(std::string_view name, ClickCounts total, const Coverage& coverage) {
  return fmt::format("{}\nClicks: {}   Bots: {}{}\n", name, count_text(total.clicks),
                     count_text(total.bots),
                     coverage.as_of ? "   Complete up to " + as_of_text(coverage) : "");
}

std::string report_chart(const ClickReport& report) {
  const StatsRange& range = report.range;
  std::string text = report.coverage.note + "\n";
  for (const std::string& warning : report.warnings()) {
    text += warning + "\n";
  }
  std::vector<LabelCount> periods;
  for (std::size_t i = 0; i < report.series.size(); ++i) {
    std::string label = range.format(range.starts()[i]);
    label[10] = ' ';
    label.resize(range.interval() == "day" ? 10 : 16);
    periods.push_back({label, report.series[i].clicks});
  }
  const std::string title = fmt::format("By {} ({}), {} in all", range.interval(), range.zone(),
                                        count_text(report.total.clicks));
  std::string own_range;
  if (report.breakdown_clicks != report.total.clicks) {
    own_range =
        fmt::format(" from {} to {}, {} in all", range.format(report.breakdown_span.from),
                    range.format(report.breakdown_span.to), count_text(report.breakdown_clicks));
  }
  return text + bar_chart(title, periods) + bar_chart("Referrers" + own_range, report.referrers) +
         bar_chart("Countries" + own_range, report.countries) +
         bar_chart("Devices" + own_range, report.devices);
}

// "tag sms, owner ads"
std::string group_name(const GroupQuery& group) {
  std::string name;
  const auto add = [&](std::string_view kind, const std::optional<std::string>& value) {
    if (value) name += fmt::format("{}{} {}", name.empty() ? "" : ", ", kind, *value);
  };
  add("tag", group.tag);
  add("domain", group.domain);
  add("owner", group.owner);
  return name.empty() ? "all links" : name;
}

}  // namespace

std::string stats_json_text(const LinkStats& stats) {
  return report_json_text({{"code", stats.code},
                           {"domain", stats.domain},
                           {"short_url", stats.short_url},
                           {"clicks", stats.clicks},
                           {"bots", stats.bots},
                           {"imported_clicks", stats.imported_clicks},
                           {"cdn_clicks", stats.cdn_clicks}},
                          stats.report);
}

std::string stats_json_text(const GroupStats& stats) {
  return report_json_text({{"tag", json_or_null(stats.group.tag)},
                           {"domain", json_or_null(stats.group.domain)},
                           {"owner", json_or_null(stats.group.owner)},
                           {"clicks", stats.report.total.clicks},
                           {"bots", stats.report.total.bots}},
                          stats.report);
}

std::string stats_csv(const LinkStats& stats) {
  return report_csv(stats.code, stats.report, ClickCounts{stats.clicks, stats.bots});
}

std::string stats_csv(const GroupStats& stats) {
  return report_csv(group_name(stats.group), stats.report);
}

std::string stats_chart(const LinkStats& stats) {
  std::string text =
      chart_heading(stats.short_url, {stats.clicks, stats.bots}, stats.report.coverage);
  if (stats.imported_clicks > 0) {
    text += fmt::format("{} of the clicks were imported with the link, and have no dates.\n",
                        count_text(stats.imported_clicks));
  }
  return text + report_chart(stats.report);
}

std::string stats_chart(const GroupStats& stats) {
  const ClickReport& report = stats.report;
  return chart_heading(group_name(stats.group), report.total, report.coverage) +
         report_chart(report);
}

Json tags_json(const TagPage& page) {
  Json json{{"tags", Json::array()},
            {"next_cursor", json_or_null(page.next_cursor)},
            {"as_of", json_or_null(page.coverage.as_of)}};
  for (const auto& [tag, links, clicks, bots] : page.tags) {
    json["tags"].push_back({{"tag", tag}, {"links", links}, {"clicks", clicks}, {"bots", bots}});
  }
  return json;
}

std::string tags_csv(const TagPage& page) {
  std::string text;
  CsvWriter csv(text);
  csv.row({"tag", "links", "clicks", "bots"});
  for (const auto& [tag, links, clicks, bots] : page.tags) {
    csv.text_cell(tag).row({std::to_string(links), std::to_string(clicks), std::to_string(bots)});
  }
  return text;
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
  json["next_cursor"] = json_or_null(top.next_cursor);
  add_coverage(json, top.coverage);
  json["warnings"] = top.warnings;
  return json;
}

std::string top_links_csv(const TopLinks& top) {
  std::string text;
  CsvWriter csv(text);
  std::string note = top.coverage.note;
  for (const std::string& warning : top.warnings) {
    note += " " + warning;
  }
  csv.row({"code", "domain", "short_url", "url", "title", "clicks", "bots", "as_of", "note"});
  for (const TopLink& link : top.links) {
    csv.text_cell(link.code).cell(link.domain).cell(link.short_url).cell(link.url);
    csv.text_cell(link.title)
        .row({std::to_string(link.clicks), std::to_string(link.bots), as_of_text(top.coverage),
              note});
  }
  return text;
}

}  // namespace edgelink
