#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "create-service/base/metrics.hpp"
#include "create-service/base/setting_values.hpp"
#include "tools/reference/references.hpp"
#include "tools/wiring/service.hpp"

namespace edgelink {
namespace {

constexpr std::string_view kSettingsHeader =
    "| setting | value | default | meaning |\n|---|---|---|---|\n";

std::string markdown_text(std::string_view text, bool in_table) {
  std::string escaped;
  bool in_code = false;
  for (const char c : text) {
    if (c == '`') in_code = !in_code;
    if ((c == '|' && in_table) || ((c == '<' || c == '*') && !in_code)) escaped += '\\';
    escaped += c == '\n' && in_table ? ' ' : c;
  }
  return escaped;
}

std::string markdown_row(const std::vector<std::string>& cells) {
  std::string row = "|";
  for (const std::string& cell : cells) {
    row.append(" ").append(markdown_text(cell, true)).append(" |");
  }
  return row + '\n';
}

std::string as_code(std::string_view text) {
  return text.empty() ? "" : fmt::format("`{}`", text);
}

std::string setting_row(const Setting& setting) {
  std::string fallback(setting.fallback);
  for (std::size_t at = 0; (at = fallback.find(',', at)) != std::string::npos; at += 2) {
    fallback.insert(at + 1, " ");  // lets a long list wrap
  }
  return markdown_row(
      {as_code(setting.name), setting.secret ? "a secret" : accepted_values(setting),
       setting.required ? "required" : as_code(fallback), std::string(setting.help)});
}

}  // namespace

std::string settings_markdown() {
  std::vector<std::pair<std::string, std::string>> sections;  // a heading, and what is under it
  for (const Setting& setting : all_settings()) {
    if (setting.type == SettingType::kTables) {
      std::string body = markdown_text(setting.help, false) + "\n\n" + std::string(kSettingsHeader);
      for (const Setting& field : setting.fields) {
        body += setting_row(field);
      }
      sections.emplace_back(fmt::format("`[[{}]]`", setting.name), body);
      continue;
    }
    const std::size_t dot = setting.name.rfind('.');
    const std::string heading = dot == std::string_view::npos
                                    ? "Top level"
                                    : fmt::format("`[{}]`", setting.name.substr(0, dot));
    auto section = std::find_if(sections.begin(), sections.end(),
                                [&](const auto& known) { return known.first == heading; });
    if (section == sections.end()) section = sections.emplace(section, heading, kSettingsHeader);
    section->second += setting_row(setting);
  }
  std::string text;
  for (const auto& [heading, body] : sections) {
    text += fmt::format("{}## {}\n\n{}", text.empty() ? "" : "\n", heading, body);
  }
  return text;
}

std::string commands_markdown(const std::vector<Command>& commands) {
  std::string text = "| command | does |\n|---|---|\n";
  for (const Command& command : commands) {
    text += markdown_row({as_code(command.name), std::string(command.summary)});
  }
  return text;
}

std::string metrics_markdown() {
  std::string text = "| metric | type | labels | meaning |\n|---|---|---|---|\n";
  for (const auto& [name, metric] : all_metrics()) {
    text += markdown_row({as_code(metric->name), std::string(metric->type),
                          as_code(fmt::to_string(fmt::join(metric->label_names, "`, `"))),
                          std::string(metric->help)});
  }
  return text;
}

}  // namespace edgelink
