#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/clicks/stats.hpp"
#include "tools/cli/command.hpp"

namespace edgelink {

// Adds the options that range_query() and group_query() read.
inline std::vector<Option> with_report_options(std::vector<Option> options) {
  options.insert(
      options.end(),
      {{.name = "--tag", .value = "TAG", .help = "Only links with this tag."},
       {.name = "--owner", .value = "OWNER", .help = "Only this owner's links."},
       {.name = "--domain", .value = "HOST", .help = "Only links on this short domain."},
       {.name = "--interval",
        .value = "UNIT",
        .help = "What one count covers.",
        .fallback = "day",
        .choices = {"minute", "hour", "day"}},
       {.name = "--from",
        .value = "TIME",
        .help = "A date or an RFC 3339 time. By default 60 minutes, 24 hours or 30 days back."},
       {.name = "--to", .value = "TIME", .help = "The end, which is left out. By default now."},
       {.name = "--tz",
        .value = "ZONE",
        .help = "The time zone of days, hours and dates, such as Asia/Kolkata.",
        .fallback = "UTC"}});
  return options;
}

inline std::optional<std::string> typed_text(const Arguments& arguments, std::string_view name) {
  return arguments.has(name) ? std::optional(arguments.text(name)) : std::nullopt;
}

inline RangeQuery range_query(const Arguments& arguments) {
  return {arguments.text("--interval"), typed_text(arguments, "--from"),
          typed_text(arguments, "--to"), arguments.text("--tz")};
}

inline GroupQuery group_query(const Arguments& arguments) {
  return {typed_text(arguments, "--owner").value_or("*"), typed_text(arguments, "--domain"),
          typed_text(arguments, "--tag")};
}

}  // namespace edgelink
