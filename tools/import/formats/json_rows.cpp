#include <algorithm>
#include <map>

#include "common/text.hpp"
#include "create-service/api/shlink/rules.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/problem.hpp"
#include "tools/import/formats/readers.hpp"

namespace edgelink {
namespace {

// Shlink needs a rule for each country or language, which would soon be more than a link may have.
void append_merged(Json& rules, Json rule) {
  const std::string name = rule["when"].begin().key();
  Json* const last = rules.empty() ? nullptr : &rules.back();
  if (last == nullptr || name == "os" || last->at("url") != rule["url"] ||
      rule["when"].size() + last->at("when").size() != 2 || !last->at("when").contains(name)) {
    rules.push_back(std::move(rule));
    return;
  }
  Json& values = last->at("when")[name];
  const Json& value = rule["when"][name].front();
  if (std::find(values.begin(), values.end(), value) == values.end()) values.push_back(value);
}

Json rules_by_device(const Json& targets) {
  Json rules = Json::array();
  for (const auto& [device, target] : targets.items()) {
    if (target.is_null()) continue;
    const Json condition{{"type", "device"}, {"matchValue", device}};
    rules.push_back({{"longUrl", target}, {"conditions", Json::array({condition})}});
  }
  return rules;
}

// Replaces the `redirectRules` of a link from Shlink, or Shlink 3's `deviceLongUrls`, with `rules`
// of ours. If that cannot be done, it leaves `hasRedirectRules` true and returns why.
std::string translate_shlink_rules(Json& link) {
  if (!link.contains("redirectRules") && !link.contains("deviceLongUrls")) return {};
  const Json theirs = link.contains("redirectRules") ? link["redirectRules"]
                                                     : rules_by_device(link["deviceLongUrls"]);
  link.erase("redirectRules");
  link.erase("deviceLongUrls");
  link["hasRedirectRules"] = true;
  try {
    std::multimap<int, const Json*> by_priority;
    for (const Json& rule : theirs) {
      by_priority.emplace(rule.value("priority", 0), &rule);
    }
    Json ours = Json::array();
    for (const auto& [priority, rule] : by_priority) {
      if (std::optional<Json> kept = shlink::rule_from_shlink(*rule))
        append_merged(ours, *std::move(kept));
    }
    link["rules"] = std::move(ours);
    link["hasRedirectRules"] = false;
    return {};
  } catch (const Json::exception&) {
    return "redirectRules is not as Shlink's API writes it";
  } catch (const Problem& lacking) {
    return lacking.what();
  }
}

bool is_blank_or_comment(std::string_view line) {
  return line.empty() || line.starts_with('#') || line.starts_with("//");
}

}  // namespace

void JsonRowReader::fill(Json object, SourceRow& row) {
  if (!object.is_object()) {
    row.fault = "the line is not a JSON object";
    return;
  }
  // Later versions of Shlink 3 give the total under its old name too.
  if (object.contains("visitsSummary")) object.erase("visitsCount");
  const std::string lacking = translate_shlink_rules(object);
  Cells names;
  Cells cells;
  std::vector<bool> is_fraction;
  const auto add = [&](std::string name, const Json& value) {
    names.push_back(std::move(name));
    cells.push_back(value.is_string() ? value.get<std::string>()
                    : value.is_null() ? ""
                                      : json_text(value));
    is_fraction.push_back(value.is_number_float());
  };
  for (const auto& member : object.items()) {
    add(member.key(), member.value());
    if (!member.value().is_object()) continue;
    for (const auto& inner : member.value().items()) {
      add(member.key() + '.' + inner.key(), inner.value());
    }
  }
  if (!columns || columns->names() != names) {
    if (columns.emplace(std::move(names), choices).suffice()) columns->warn_of_unused(warnings);
    is_from_shlink = product_with(*columns) == Format::kShlink;
  }
  const auto code = columns->position(Field::kCode);
  if (!columns->ambiguity().empty()) {
    row.fault = columns->ambiguity();
  } else if (!columns->suffice()) {
    row.fault = "the object needs a code and a url";
  } else if (code && is_fraction[*code]) {
    row.fault = "code must be a JSON string";
  } else {
    row.merges_queries |= is_from_shlink;
    columns->fill(cells, row);
    if (!lacking.empty() && !row.fault.empty()) row.fault.insert(0, lacking + ", so ");
  }
}

bool looks_like_json(const Sample& sample) {
  const std::string_view first = trimmed(sample.front().text);
  const bool is_document = first == "{" || first == "[" || first.starts_with("[{") ||
                           (first.starts_with('{') && sample.front().too_long);
  if (is_document) {
    throw InputError(
        "the file is one JSON document, but import reads one object to a line. Convert it, as in: "
        "jq -c 'first(.. | arrays)[]' FILE | edgelink import -");
  }
  for (const Line& line : sample) {
    const std::string_view text = trimmed(line.text);
    if (!is_blank_or_comment(text) && !text.starts_with("```")) return text.starts_with('{');
  }
  return false;
}

RowSource json_rows(TextLines& lines, ColumnChoices choices, Warnings& warnings) {
  return [&lines, reader = JsonRowReader{std::move(choices), warnings}](SourceRow& row) mutable {
    Line line;
    do {
      if (!lines.next(line)) return false;
    } while (is_blank_or_comment(trimmed(line.text)));
    row = {.line = line.number, .text = line.text};
    try {
      if (line.too_long) throw InputError(kRowTooLong);
      reader.fill(parse_json(line.text), row);
    } catch (const std::runtime_error& error) {
      row.fault = error.what();
      // parse_json() speaks of a request's body.
      if (row.fault.starts_with("body ")) row.fault.replace(0, 4, "the line");
    }
    return true;
  };
}

}  // namespace edgelink
