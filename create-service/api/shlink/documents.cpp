#include <algorithm>
#include <chrono>
#include <utility>

#include "common/text.hpp"
#include "create-service/api/shlink/shlink.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/json_fields.hpp"
#include "create-service/base/words.hpp"

namespace edgelink::shlink {
namespace {

// PHP's DATE_ATOM, which clients parse strictly: no fraction, and no "Z".
Json atom_date(const std::optional<Time>& time) {
  if (!time) return nullptr;
  std::string text = format_rfc3339(std::chrono::floor<std::chrono::seconds>(*time));
  text.pop_back();
  return text + "+00:00";
}

Json object_from_form(const Headers& form) {
  Json object = Json::object();
  for (const auto& [name, value] : form) {
    const std::size_t bracket = name.find('[');
    if (bracket == std::string::npos) {
      object[name] = value;
      continue;
    }
    Json& list = object[name.substr(0, bracket)];
    if (!list.is_array()) list = Json::array();
    list.push_back(value);
  }
  return object;
}

// A form has only text, and Shlink takes these as text in JSON too.
void read_typed_text(Json& body) {
  for (const char* name : {"crawlable", "forwardQuery", "findIfExists", "validateUrl"}) {
    const auto value = body.find(name);
    if (value == body.end()) continue;
    if (*value == "true" || *value == "1" || *value == 1) *value = true;
    if (*value == "false" || *value == "0" || *value == 0) *value = false;
  }
  if (const auto length = body.find("shortCodeLength");
      length != body.end() && length->is_string()) {
    if (const auto number = parse_number<int>(length->get<std::string>())) *length = *number;
  }
}

}  // namespace

Json visits_json(ClickCounts counts) {
  return {
      {"total", counts.clicks + counts.bots}, {"nonBots", counts.clicks}, {"bots", counts.bots}};
}

Json short_url_json(const ClickedLink& found, const Domains& domains) {
  const Link& link = found.link;
  // Built member by member, because a braced list copies each of them, and creates come this way.
  Json json;
  json["shortCode"] = link.code;
  json["shortUrl"] = domains.short_url(link.key());
  json["longUrl"] = link.url;
  json["dateCreated"] = atom_date(link.created_at);
  json["tags"] = link.tags;
  Json& meta = json["meta"];
  meta["validSince"] = atom_date(link.starts_at);
  meta["validUntil"] = atom_date(link.expires_at);
  meta["maxVisits"] = nullptr;
  json["domain"] = link.domain.empty() ? Json() : Json(link.domain);
  json["title"] = json_or_null(link.title);
  json["crawlable"] = false;
  json["forwardQuery"] = link.forward_query;
  json["visitsSummary"] = visits_json(found.counts);
  json["visitsCount"] = found.counts.clicks + found.counts.bots;  // for clients of Shlink 2 and 3
  json["hasRedirectRules"] = !link.rules.empty();
  return json;
}

Response problem_response(int status, std::string_view type, std::string_view title,
                          std::string_view detail, const Json& more) {
  Json body{{"type", "https://shlink.io/api/error/" + std::string(type)},
            {"title", title},
            {"status", status},
            {"detail", detail}};
  if (more.is_object()) body.update(more);
  return {status, "application/problem+json", json_text(body)};
}

Json body_of(const Request& request) {
  // curl calls any body a form unless it is told otherwise.
  const Headers form = trimmed(request.body).starts_with('{') ? Headers() : form_fields(request);
  Json body =
      form.empty() && !request.body.empty() ? parse_json(request.body) : object_from_form(form);
  if (body == Json::array()) body = Json::object();  // PHP has one empty value for both
  if (!body.is_object()) throw bad_field("body", "must be a JSON object");
  for (Json& value : body) {
    if (value.is_string() && value.get_ref<const std::string&>().empty()) value = nullptr;
  }
  read_typed_text(body);
  return body;
}

Time date_field(std::string_view name, std::string text) {
  if (text.size() == std::string_view("2030-01-31").size()) text += "T00:00:00Z";
  std::ranges::replace(text, ' ', '+');  // an offset's '+' that a query did not escape
  // PHP, and so Shlink, also reads "+01" and "+0100" as "+01:00".
  if (const std::size_t sign = text.find_last_of("+-");
      sign != text.npos && sign > text.find('T')) {
    const std::size_t digits = text.size() - sign - 1;
    if (digits == 2) text += ":00";
    if (digits == 4) text.insert(sign + 3, ":");
  }
  return time_field(name, text);
}

std::string normalised_tag(std::string_view tag) {
  std::string text = lower_case(trimmed(tag));
  std::ranges::replace(text, ' ', '-');
  return text;
}

std::optional<std::string> given(const Request& request, std::string_view name) {
  const std::string_view value = request.query(name).value_or("");
  return value.empty() ? std::nullopt : std::optional<std::string>(value);
}

}  // namespace edgelink::shlink
