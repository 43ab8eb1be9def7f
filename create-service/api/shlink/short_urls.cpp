#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "common/text.hpp"
#include "create-service/api/shlink/rules.hpp"
#include "create-service/api/shlink/shlink.hpp"
#include "create-service/base/crypto.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/json_fields.hpp"
#include "create-service/links/link_fields.hpp"

namespace edgelink::shlink {
namespace {

// Clients send these fields with every create, so they are refused only if they ask for something.
// `crawlable` is ignored: the edge's robots.txt decides, and the shipped one allows every link.
void take_unsupported(Json& body) {
  body.erase("crawlable");
  for (const char* name : {"maxVisits", "validateUrl", "deviceLongUrls"}) {
    const auto value = body.find(name);
    if (value == body.end()) continue;
    // Iterating over a plain value visits the value itself.
    if (std::ranges::any_of(*value,
                            [](const Json& part) { return !part.is_null() && part != false; })) {
      throw bad_field(name, "is not supported by edgelink");
    }
    body.erase(value);
  }
}

std::optional<Time> date_in(const JsonFields& fields, std::string_view name) {
  const auto text = fields.text(name);
  return text ? std::optional(date_field(name, *text)) : std::nullopt;
}

// Shlink drops a tag that is given twice, where we would refuse it. An edit sends back the tags
// that the link has, and one that was made through our API keeps its spelling.
std::vector<std::string> tags_in(const JsonFields& fields,
                                 const std::vector<std::string>& had = {}) {
  auto tags = fields.text_list("tags").value_or(std::vector<std::string>());
  for (std::string& tag : tags) {
    if (std::ranges::find(had, tag) == had.end()) tag = normalised_tag(tag);
  }
  std::ranges::sort(tags);
  tags.erase(std::ranges::unique(tags).begin(), tags.end());
  return tags;
}

LinkDraft draft_of(const Request& request) {
  LinkDraft draft{
      {.domain = implied_domain(request.caller), .forward_query = true, .replace_query = true}};
  if (request.method != "POST") {
    request.allow_query({"apiKey", "longUrl", "format"});
    draft.link.url = request.query("longUrl").value_or("");
    return draft;
  }
  request.allow_query({"format"});
  Json body = body_of(request);
  take_unsupported(body);
  const JsonFields fields(
      body, {"longUrl", "validSince", "validUntil", "tags", "title", "forwardQuery", "customSlug",
             "pathPrefix", "findIfExists", "domain", "shortCodeLength"});
  draft.link.url = fields.required_text("longUrl");
  draft.link.domain = fields.text("domain").value_or(draft.link.domain);
  draft.link.starts_at = date_in(fields, "validSince");
  draft.link.expires_at = date_in(fields, "validUntil");
  draft.link.forward_query = fields.boolean("forwardQuery").value_or(true);
  draft.link.title = fields.text("title");
  draft.link.tags = tags_in(fields);
  draft.reuse = fields.boolean("findIfExists").value_or(false);
  draft.alias = fields.text("customSlug");
  if (!draft.alias) {
    draft.length =
        fields.integer("shortCodeLength", kMinGeneratedCodeLength, kMaxGeneratedCodeLength);
  }
  if (const auto prefix = fields.text("pathPrefix")) {
    const auto length = std::exchange(draft.length, std::nullopt).value_or(kGeneratedCodeLength);
    draft.alias = *prefix + draft.alias.value_or(random_text(static_cast<std::size_t>(length)));
  }
  if (draft.alias) std::ranges::replace(*draft.alias, ' ', '-');
  return draft;
}

bool wants_plain_text(const Request& request) {
  if (const auto format = request.query("format")) return ascii_lower(*format) == "txt";
  std::string_view accepted = request.header("accept").value_or("");
  return ascii_lower(take_until(accepted, ',')).find("text/plain") != std::string::npos;
}

// `findIfExists` is not our `reuse`: it compares tags, if any are given.
std::optional<Link> find_existing(const Operations& operations, const Request& request) {
  LinkDraft draft = draft_of(request);
  if (!draft.reuse) return std::nullopt;
  Link wanted = operations.creator.check(std::move(draft), request.caller).link;
  const Json body = body_of(request);
  std::string prefix;
  if (body.value("customSlug", Json()).is_null()) {
    wanted.code.clear();
    if (const Json given = body.value("pathPrefix", Json()); given.is_string()) prefix = given;
  }
  return operations.creator.find_like(std::move(wanted), prefix);
}

Response shortened(const Domains& domains, const Request& request, const ClickedLink& found) {
  if (wants_plain_text(request)) return {200, "text/plain", domains.short_url(found.link.key())};
  return json_response(short_url_json(found, domains));
}

void read_create(const LinkCreator& creator, const Request& request, CreateBatch& batch) {
  LinkDraft draft = draft_of(request);
  draft.reuse = false;
  batch.links.push_back(creator.check(std::move(draft), request.caller));
}

Response answer_create(const Domains& domains, const Request& request,
                       const std::vector<NewLink>& links) {
  return shortened(domains, request, {.link = links[0].link});
}

void find_or_create(const Operations& operations, const CreateFormat& format,
                    const Request& request, Reply& reply) {
  // Most creates do not mention findIfExists. Those need no worker, and are parsed only once.
  if (request.body.find("findIfExists") == std::string::npos) {
    return operations.intake.take(format, request, reply);
  }
  reply.on_worker([&operations, &format, &request, &reply] {
    auto link = find_existing(operations, request);
    if (!link) return operations.intake.take(format, request, reply);
    reply.send(shortened(operations.domains, request,
                         operations.shown_to(request.caller, std::move(*link))));
  });
}

Link named_link(const Operations& operations, const Request& request, Scope scope = Scope::kRead) {
  request.allow_query({"domain"});
  return operations.undeleted_link(
      given(request, "domain").value_or(implied_domain(request.caller)), request.parameter("code"),
      request.caller, scope);
}

Response short_url_response(const Operations& operations, Link link) {
  return json_response(short_url_json(operations.with_clicks(std::move(link)), operations.domains));
}

Response get_short_url(const Operations& operations, const Request& request) {
  return short_url_response(operations, named_link(operations, request));
}

Response edit_short_url(const Operations& operations, const Request& request) {
  Json body = body_of(request);
  take_unsupported(body);
  // Shlink's web client and its Android app send back the whole form that made the link.
  const JsonFields fields(
      body, {"longUrl", "validSince", "validUntil", "tags", "title", "forwardQuery", "domain",
             "customSlug", "findIfExists", "shortCodeLength"});
  const Link link = named_link(operations, request, Scope::kEdit);
  const Domains& domains = operations.domains;
  if (domains.key_of(fields.text("domain").value_or(link.domain)) != link.domain) {
    throw bad_field("domain", "cannot be changed; name the link's own in the query");
  }
  if (domains.stored_code(link.domain, fields.text("customSlug").value_or(link.code)) !=
      link.code) {
    throw bad_field("customSlug", "cannot be changed");
  }
  const auto change = [&](Link& edited) {
    edited.url = fields.text("longUrl").value_or(edited.url);
    if (fields.has("validSince")) edited.starts_at = date_in(fields, "validSince");
    if (fields.has("validUntil")) edited.expires_at = date_in(fields, "validUntil");
    if (fields.has("title")) edited.title = fields.text("title");
    if (fields.has("tags")) edited.tags = tags_in(fields, link.tags);
    const bool forwards = fields.boolean("forwardQuery").value_or(edited.forward_query);
    // Shlink forwards in one way only. A link that forwards already keeps the way that it has.
    if (forwards && !edited.forward_query) edited.replace_query = true;
    edited.forward_query = forwards;
  };
  Link blank;
  change(blank);  // a malformed body is refused first, and is charged to no rate limit
  const LinkEdit edit{.change = change, .may_expire = true};
  return short_url_response(operations, operations.links.edit(link, edit, request.caller).link);
}

Response delete_short_url(const Operations& operations, const Request& request) {
  operations.links.disable(named_link(operations, request, Scope::kDisable), request.caller,
                           "deleted through Shlink's API", /*deletes=*/true);
  return {.status = 204};
}

Response rules_response(const Link& link) {
  return json_response(
      {{"defaultLongUrl", link.url}, {"redirectRules", rules_for_shlink(rules_json(link.rules))}});
}

Response get_rules(const Operations& operations, const Request& request) {
  return rules_response(named_link(operations, request));
}

Response set_rules(const Operations& operations, const Request& request) {
  const Link link = named_link(operations, request, Scope::kEdit);
  Json body = body_of(request);
  if (body["redirectRules"].is_null()) body["redirectRules"] = Json::array();
  Json rules = Json::array();
  try {
    for (const Json& rule : JsonFields(body, {"redirectRules"}).required_array("redirectRules")) {
      const std::optional<Json> ours = rule_from_shlink(rule);
      if (!ours) throw bad_field("redirectRules", "has a rule that no visitor could match");
      rules.push_back(*ours);
    }
  } catch (const Problem& problem) {
    throw Problem(problem.status, problem.what(), "redirectRules");
  }
  const LinkEdit edit{[wanted = rules_from_json(rules)](Link& edited) { edited.rules = wanted; }};
  return rules_response(operations.links.edit(link, edit, request.caller).link);
}

}  // namespace

std::vector<Route> short_url_routes(const Operations& operations) {
  constexpr std::string_view kLink = "/rest/short-urls/{code*}";
  constexpr std::string_view kRules = "/rest/short-urls/{code*}/redirect-rules";
  const CreateFormat format{
      .read = std::bind_front(read_create, std::cref(operations.creator)),
      .answer = std::bind_front(answer_create, std::cref(operations.domains))};
  const auto shorten = std::bind_front(find_or_create, std::cref(operations), format);
  return {
      {"POST", "/rest/short-urls", shorten},
      {"GET", "/rest/short-urls/shorten", shorten, Access::kKey, Lane::kOrdinary, Scope::kCreate},
      {"GET", kLink, on_worker(get_short_url, operations)},
      {"PATCH", kLink, on_screening_worker(edit_short_url, operations)},
      {"PUT", kLink, on_screening_worker(edit_short_url, operations)},
      {"DELETE", kLink, on_worker(delete_short_url, operations), Access::kKey, Lane::kTakedown},
      {"GET", kRules, on_worker(get_rules, operations)},
      {"POST", kRules, on_screening_worker(set_rules, operations), Access::kKey, Lane::kOrdinary,
       Scope::kEdit}};
}

}  // namespace edgelink::shlink
