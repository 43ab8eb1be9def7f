#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/text.hpp"
#include "create-service/api/operations.hpp"
#include "create-service/base/json.hpp"

namespace edgelink::yourls {
namespace {

// Clients turn their features on by YOURLS's version, so these are of the one whose API we follow.
constexpr const char* kYourlsVersion = "1.10.4";
constexpr const char* kYourlsSchemaVersion = "507";
constexpr std::string_view kNotSimple = "Need either XML or JSON format for stats";
constexpr std::string_view kNotFound = "Error: short URL not found";

// XML has no way to write most control characters, or these two others, even escaped.
std::string xml_text(std::string text) {
  std::erase_if(text, [](unsigned char c) { return c < ' ' && c != '\t' && c != '\n'; });
  for (const std::string_view banned : {"\uFFFE", "\uFFFF"}) {
    for (std::size_t at = 0; (at = text.find(banned, at)) != std::string::npos;) {
      text.replace(at, banned.size(), "\uFFFD");
    }
  }
  return html_escaped(text);
}

void append_element(std::string& xml, const std::string& name, const Json& value) {
  xml.append("<").append(name).append(">");
  if (value.is_object()) {
    for (const auto& [key, member] : value.items()) {
      append_element(xml, key, member);
    }
  } else {
    xml += value.is_string() ? xml_text(value.get<std::string>()) : value.dump();
  }
  xml.append("</").append(name).append(">");
}

// XML unless the request says otherwise. As in YOURLS, a format that is not known is plain text, in
// which `simple` is the whole answer.
Response output(const Request& request, int status, const Json& fields, std::string_view simple) {
  const std::string_view format = request.query("format").value_or("xml");
  if (format == "json" || format == "jsonp") return json_response(fields, status);
  if (format != "xml") return {status, "text/plain; charset=utf-8", std::string(simple)};
  std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";
  append_element(xml, "root", fields);
  return {status, "application/xml; charset=utf-8", xml + '\n'};
}

// What `shorturl` answers when it makes no link. `code` is such as "error:keyword".
Json failure_fields(int status, std::string_view code, std::string_view message) {
  return {{"status", "fail"},
          {"code", code},
          {"message", message},
          {"errorCode", std::to_string(status)},
          {"statusCode", std::to_string(status)}};
}

// A signature with a timestamp is a hash of the key, and we do not store what would check it.
std::string_view signature(const Request& request) {
  return request.query("timestamp") ? "" : request.query("signature").value_or("");
}

std::string_view failure_code(const Problem& problem) {
  if (problem.status == 429) return "error:flood";
  if (problem.status >= 500) return "error:db";
  if (problem.field == "alias") return "error:keyword";
  if (problem.field != "url") return "error:refused";
  return problem.code == "own_domain" ? "error:noloop" : "error:nourl";
}

Response refusal(const Request& request, const Problem& problem) {
  std::string message = problem.what();
  if (problem.status == 401) {
    message = "Please log in";
    if (request.query("timestamp"))
      message = "edgelink does not support timestamp: send signature alone";
    if (request.query("username"))
      message = "edgelink does not support username and password: send signature";
    return output(request, 403, {{"message", message}, {"errorCode", "403"}, {"callback", ""}},
                  message);
  }
  if (request.query("action") != "shorturl") {
    return output(request, problem.status,
                  {{"errorCode", std::to_string(problem.status)}, {"message", message}}, message);
  }
  if (problem.field == "alias") message.replace(0, problem.field.size(), "keyword");
  const int status = problem.status == 409 ? 400 : problem.status;
  // A plain client takes any text for its short URL, so YOURLS sends it none.
  return output(request, status, failure_fields(status, failure_code(problem), message), "");
}

std::string text_in(const Request& request, std::string_view name) {
  return std::string(trimmed(request.query(name).value_or("")));
}

// "2030-01-31 11:00:00", in UTC.
std::string timestamp(Time time) {
  return format_rfc3339(time).substr(0, 19).replace(10, 1, " ");
}

class Actions {
 public:
  Actions(const Operations& operations, bool unique_urls)
      : operations_(operations), unique_urls_(unique_urls) {}

  void run(const Request& request, Reply& reply) const {
    const std::string action = text_in(request, "action");
    // Any site could read such an answer, whatever `cors_origins` says.
    if (request.query("format") == "jsonp")
      throw bad_field("format", "jsonp is not supported by edgelink");
    if (action == "shorturl") return shorten(request, reply);
    if (action == "version") return reply.send(version(request));
    Response (Actions::*read)(const Request&) const = nullptr;
    if (action == "expand") read = &Actions::expand;
    if (action == "url-stats") read = &Actions::url_stats;
    if (action == "stats") read = &Actions::stats;
    if (action == "db-stats") read = &Actions::db_stats;
    if (read == nullptr) throw Problem(400, "Unknown or missing \"action\" parameter", "action");
    request.caller.require(Scope::kRead);
    reply.on_worker([this, read, &request, &reply] { reply.send((this->*read)(request)); });
  }

 private:
  // YOURLS serves one domain, which is the one that its API is called on.
  std::string domain_of(const Request& request) const {
    std::string_view authority = request.header("host").value_or("");
    const std::string host = ascii_lower(take_until(authority, ':'));
    const Domain* const domain = operations_.domains.find_visited(host);
    return domain != nullptr && !domain->key.empty() ? domain->key : implied_domain(request.caller);
  }

  LinkDraft draft_of(const Request& request) const {
    return {{.domain = domain_of(request),
             .url = text_in(request, "url"),
             .title = text_in(request, "title")}};
  }

  // YOURLS gives a URL one keyword. Without a keyword, `reuse` finds it in the create's own
  // transaction. With one, `reuse` would look only at that keyword, so we look first.
  void shorten(const Request& request, Reply& reply) const {
    request.caller.require(Scope::kCreate);
    if (!unique_urls_ || text_in(request, "keyword").empty()) {
      return operations_.intake.take(format_, request, reply);
    }
    reply.on_worker([this, &request, &reply] {
      const Link wanted = operations_.creator.check(draft_of(request), request.caller).link;
      const std::optional<Link> found = operations_.creator.find_like(wanted);
      if (!found) return operations_.intake.take(format_, request, reply);
      reply.send(already_shortened(request, operations_.shown_to(request.caller, *found)));
    });
  }

  void read_create(const Request& request, CreateBatch& batch) const {
    LinkDraft draft = draft_of(request);
    const std::string keyword = text_in(request, "keyword");
    draft.reuse = unique_urls_ && keyword.empty();
    if (!keyword.empty()) draft.alias = keyword;
    batch.links.push_back(operations_.creator.check(std::move(draft), request.caller));
  }

  Response answer_create(const Request& request, const std::vector<NewLink>& links) const {
    const Link& link = links[0].link;
    if (links[0].outcome != NewLink::Outcome::kReused) return added(request, link);
    return already_shortened(request,
                             links[0].may_read ? operations_.with_clicks(link) : ClickedLink{link});
  }

  // `ip` stays empty, because the creator's address is not stored.
  Response shortened(const Request& request, int status, Json fields, const Link& link) const {
    const std::string short_url = operations_.domains.short_url(link.key());
    Json& url = fields["url"];
    url["keyword"] = link.code;
    url["url"] = link.url;
    url["title"] = link.title.value_or("");
    url["date"] = timestamp(link.created_at);
    url["ip"] = "";
    fields["title"] = link.title.value_or("");
    fields["shorturl"] = short_url;
    return output(request, status, fields, short_url);
  }

  Response added(const Request& request, const Link& link) const {
    Json fields;
    fields["status"] = "success";
    fields["code"] = "";
    fields["message"] = link.url + " added to database";
    fields["errorCode"] = "";
    fields["statusCode"] = "200";
    return shortened(request, 200, std::move(fields), link);
  }

  Response already_shortened(const Request& request, const ClickedLink& found) const {
    const Link& link = found.link;
    const std::string short_url = operations_.domains.short_url(link.key());
    Json fields = failure_fields(400, "error:url",
                                 link.url + " already exists in database (short URL: " +
                                     short_url.substr(short_url.find("//") + 2) + ")");
    fields["url"]["clicks"] = found.counts.clicks;
    return shortened(request, 400, std::move(fields), link);
  }

  static Response version(const Request& request) {
    Json fields{{"version", kYourlsVersion}};
    if (request.query("db") == "1") fields["db_version"] = kYourlsSchemaVersion;
    return output(request, 200, fields, kYourlsVersion);
  }

  // `shorturl` is a keyword, or a whole short URL.
  std::optional<Link> named_link(const Request& request) const try {
    const std::string name = text_in(request, "shorturl");
    const bool is_url = name.find("://") != std::string::npos;
    return operations_.undeleted_link(is_url ? "" : domain_of(request), name, request.caller);
  } catch (const Problem& problem) {
    if (problem.status >= 500) throw;
    return std::nullopt;
  }

  // A link that leads nowhere now is not found, since the caller may send a visitor to the answer.
  Response expand(const Request& request) const {
    const std::optional<Link> link = named_link(request);
    if (!link || link->state(current_time()) != LinkState::kActive) {
      const std::string name = text_in(request, "shorturl");
      return output(request, 404,
                    {{"keyword", name.substr(name.rfind('/') + 1)},
                     {"message", kNotFound},
                     {"errorCode", "404"}},
                    "not found");
    }
    return output(request, 200,
                  {{"keyword", link->code},
                   {"shorturl", operations_.domains.short_url(link->key())},
                   {"longurl", link->url},
                   {"title", link->title.value_or("")},
                   {"message", "success"},
                   {"statusCode", "200"}},
                  link->url);
  }

  Json link_stats(const ClickedLink& found) const {
    return {{"shorturl", operations_.domains.short_url(found.link.key())},
            {"url", found.link.url},
            {"title", found.link.title.value_or("")},
            {"timestamp", timestamp(found.link.created_at)},
            {"ip", ""},
            {"clicks", found.counts.clicks}};
  }

  static Response statistics(const Request& request, Json fields) {
    fields["statusCode"] = "200";
    fields["message"] = "success";
    return output(request, 200, fields, kNotSimple);
  }

  Response url_stats(const Request& request) const {
    const std::optional<Link> link = named_link(request);
    if (link) return statistics(request, {{"link", link_stats(operations_.with_clicks(*link))}});
    return output(request, 404, {{"statusCode", "404"}, {"message", kNotFound}}, kNotSimple);
  }

  Json totals(const Caller& caller) const {
    const LinkFilter within = visible_links_of(caller);
    return {{"total_links", count_links(operations_.database, within)},
            {"total_clicks", sum_clicks(operations_.database, within).clicks}};
  }

  Response db_stats(const Request& request) const {
    return statistics(request, {{"db-stats", totals(request.caller)}});
  }

  Response stats(const Request& request) const {
    const auto number = [&](std::string_view name, std::int64_t max) {
      return text_in(request, name).empty() ? 0 : *request.query_integer(name, 0, max);
    };
    using Order = LinkSearch::Order;
    const std::string filter = text_in(request, "filter");
    LinkSearch search{.filter = visible_links_of(request.caller),
                      .order = filter == "last" ? Order::kCreated : Order::kClicks,
                      .descending = filter != "bottom",
                      .offset = number("start", INT32_MAX),
                      .limit = number("limit", kMaxPageLinks)};
    if (filter == "rand" || filter == "random") search.order = Order::kRandom;
    Json fields = Json::object();
    if (search.limit > 0) {
      // Adding members by name would search all the earlier ones each time.
      std::vector<std::pair<std::string, Json>> links;
      for (const ClickedLink& found : search_links(operations_.database, search)) {
        links.emplace_back("link_" + std::to_string(links.size() + 1), link_stats(found));
      }
      if (!links.empty()) fields["links"] = Json::object_t(links.begin(), links.end());
    }
    fields["stats"] = totals(request.caller);
    return statistics(request, std::move(fields));
  }

  const Operations& operations_;
  const bool unique_urls_;
  const CreateFormat format_{.read = std::bind_front(&Actions::read_create, this),
                             .answer = std::bind_front(&Actions::answer_create, this)};
};

}  // namespace

constexpr Dialect kDialect{
    .path_prefix = "/yourls-api.php", .key_of = signature, .refusal = refusal, .takes_forms = true};

std::vector<Route> routes(const Operations& operations, bool unique_urls) {
  const auto run =
      std::bind_front(&Actions::run, std::make_shared<Actions>(operations, unique_urls));
  // Each action checks its own scope.
  return {{"GET", kDialect.path_prefix, run, Access::kAnyKey},
          {"POST", kDialect.path_prefix, run, Access::kAnyKey}};
}

}  // namespace edgelink::yourls
