#include <algorithm>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "common/text.hpp"
#include "create-service/api/shlink/shlink.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/json_fields.hpp"

namespace edgelink::shlink {
namespace {

constexpr std::int64_t kAllItems = -1;
constexpr std::int64_t kMaxPageTags = 10'000;
constexpr std::int64_t kMaxPageNumber = 1'000'000'000;

// A client may ask for pages of any size, or for everything. Only a page that would really hold
// more than `max_items` is refused.
class Paging {
 public:
  Paging(const Request& request, std::int64_t usual_size, std::int64_t max_items)
      : page_(number(request, "page", 1).value_or(1)),
        size_(number(request, "itemsPerPage", kAllItems).value_or(usual_size)),
        max_items_(max_items) {
    if (size_ == 0) throw bad_field("itemsPerPage", "must not be 0");
  }

  std::int64_t offset() const { return (page_ - 1) * (size_ == kAllItems ? max_items_ : size_); }
  std::int64_t limit() const {
    return size_ == kAllItems ? max_items_ : std::min(size_, max_items_);
  }

  void check(std::int64_t total) const {
    if (limit() != size_ && total - offset() > max_items_) {
      throw bad_field("itemsPerPage", "must be 1 to " + std::to_string(max_items_) +
                                          ", because there are more items than that");
    }
  }

  Json page_of(Json items, std::int64_t total) const {
    const std::int64_t size = size_ == kAllItems ? std::max<std::int64_t>(total, 1) : size_;
    Json page{{"data", nullptr},
              {"pagination",
               {{"currentPage", page_},
                {"pagesCount", std::max<std::int64_t>((total + size - 1) / size, 1)},
                {"itemsPerPage", size},
                {"itemsInCurrentPage", items.size()},
                {"totalItems", total}}}};
    page["data"] = std::move(items);
    return page;
  }

 private:
  static std::optional<std::int64_t> number(const Request& request, std::string_view name,
                                            std::int64_t min) {
    return given(request, name) ? request.query_integer(name, min, kMaxPageNumber) : std::nullopt;
  }

  std::int64_t page_;
  std::int64_t size_;
  std::int64_t max_items_;
};

// PHP reads both "tags[]=a" and "tags[0]=a" as a list. This takes such parameters out of a request.
std::vector<std::string> take_list(Request& request, const std::string& name) {
  std::vector<std::string> values;
  std::erase_if(request.query_parameters, [&](const auto& parameter) {
    const bool is_item = parameter.first.starts_with(name + '[');
    if (is_item) values.push_back(parameter.second);
    return is_item;
  });
  return values;
}

// Which of two words the parameter has. The first is the default.
bool has_second(const Request& request, std::string_view name, const std::string& first,
                const std::string& second) {
  const std::string value = given(request, name).value_or(first);
  if (value != first && value != second) {
    throw bad_field(name, "must be " + first + " or " + second);
  }
  return value == second;
}

// PHP writes true as 1 in a query, and JavaScript as "true".
bool is_set(const Request& request, std::string_view name) {
  const auto value = given(request, name);
  return value == "1" || (value != "0" && has_second(request, name, "false", "true"));
}

// "title-DESC". A field alone is ascending.
template <typename Search>
void read_order(const Request& request, Search& search,
                std::initializer_list<std::pair<std::string_view, typename Search::Order>> fields) {
  const auto text = given(request, "orderBy");
  if (!text) return;
  std::string_view direction = *text;
  const std::string_view field = take_until(direction, '-');
  const auto found = std::ranges::find_if(fields, [&](auto& each) { return each.first == field; });
  if (found == fields.end() || !(direction.empty() || direction == "ASC" || direction == "DESC")) {
    throw bad_field("orderBy", "must be a field of this list, then -ASC or -DESC");
  }
  search.order = found->second;
  search.descending = direction == "DESC";
}

LinkSearch link_search_in(Request request, const Domains& domains) {
  LinkSearch search{visible_links_of(request.caller)};
  LinkFilter& filter = search.filter;
  filter.text = given(request, "searchTerm");
  filter.with_tags = {take_list(request, "tags"), has_second(request, "tagsMode", "any", "all")};
  filter.without_tags = {take_list(request, "excludeTags"),
                         has_second(request, "excludeTagsMode", "any", "all")};
  filter.key_id = given(request, "apiKeyName");
  filter.without_expired = is_set(request, "excludePastValidUntil");
  // No link here has a limit on visits, so excludeMaxVisitsReached rightly excludes none.
  request.allow_query({"page", "itemsPerPage", "searchTerm", "tagsMode", "excludeTagsMode",
                       "orderBy", "startDate", "endDate", "excludeMaxVisitsReached",
                       "excludePastValidUntil", "domain", "apiKeyName"});
  if (const auto date = given(request, "startDate"))
    filter.created_after = date_field("startDate", *date);
  if (const auto date = given(request, "endDate")) {
    // Dates are shown in whole seconds, so a link shown as made at the end date is within it.
    filter.created_before = date_field("endDate", *date) + std::chrono::seconds(1);
  }
  if (const auto name = given(request, "domain")) {
    filter.keep_domain(*name == "DEFAULT" ? "" : domains.key_of(*name));
  }
  using Order = LinkSearch::Order;
  read_order(request, search,
             {{"dateCreated", Order::kCreated},
              {"shortCode", Order::kCode},
              {"longUrl", Order::kUrl},
              {"title", Order::kTitle},
              {"visits", Order::kVisits},
              {"nonBotVisits", Order::kClicks}});
  return search;
}

bool is_tag_in_use(Database& database, const LinkFilter& within, const std::string& tag) {
  return count_links(database, {.owner = within.owner,
                                .domains = within.domains,
                                .with_tags = {{tag}},
                                .without_deleted = true}) > 0;
}

// Shlink normalises the tags that it is asked for. But our API keeps a tag's spelling, so one that
// is in use is looked for as it is.
void normalise_tags(Database& database, LinkFilter& search) {
  for (TagFilter* filter : {&search.with_tags, &search.without_tags}) {
    for (std::string& tag : filter->tags) {
      std::string normal = normalised_tag(tag);
      if (normal != tag && !is_tag_in_use(database, search, tag)) tag = std::move(normal);
    }
  }
}

Response list_short_urls(const Operations& operations, const Request& request) {
  const Paging paging(request, 10, kMaxPageLinks);
  LinkSearch search = link_search_in(request, operations.domains);
  normalise_tags(operations.database, search.filter);
  search.offset = paging.offset();
  search.limit = paging.limit();
  const std::int64_t total = count_links(operations.database, search.filter);
  paging.check(total);
  Json items = Json::array();
  if (search.offset < total) {
    for (const ClickedLink& found : search_links(operations.database, search)) {
      items.push_back(short_url_json(found, operations.domains));
    }
  }
  Json body;
  body["shortUrls"] = paging.page_of(std::move(items), total);
  // After a cut-over, an import that still points here must not take our totals for Shlink's.
  return {200, "application/json", json_text(body), {{"Edgelink-Service", "1"}}};
}

Response list_tag_page(bool with_stats, const Operations& operations, const Request& request) {
  request.allow_query({"page", "itemsPerPage", "searchTerm", "orderBy"});
  const Paging paging(request, kAllItems, kMaxPageTags);
  TagSearch search{.within = visible_links_of(request.caller),
                   .text = given(request, "searchTerm"),
                   .with_clicks = with_stats,
                   .offset = paging.offset(),
                   .limit = paging.limit()};
  using Order = TagSearch::Order;
  read_order(request, search,
             {{"tag", Order::kName},
              {"shortUrlsCount", Order::kLinks},
              {"visits", Order::kVisits},
              {"nonBotVisits", Order::kClicks}});
  if (!with_stats && search.order != Order::kName) throw bad_field("orderBy", "must be by tag");
  const FoundTags found = search_tags(operations.database, search);
  paging.check(found.total);
  Json items = Json::array();
  for (const TagTotals& tag : found.tags) {
    items.push_back(with_stats ? Json{{"tag", tag.tag},
                                      {"shortUrlsCount", tag.links},
                                      {"visitsSummary", visits_json({tag.clicks, tag.bots})},
                                      {"visitsCount", tag.clicks + tag.bots}}
                               : Json(tag.tag));
  }
  return json_response({{"tags", paging.page_of(std::move(items), found.total)}});
}

Response rename_tag(const Operations& operations, const Request& request) {
  request.allow_query({});
  const Json body = body_of(request);
  const JsonFields fields(body, {"oldName", "newName"});
  const std::string old_name = fields.required_text("oldName");
  const std::string new_name = fields.required_text("newName");
  try {
    operations.links.rename_tag(old_name, new_name, request.caller);
  } catch (const Problem& problem) {
    if (problem.code == "tag_conflict")
      return problem_response(409, "tag-conflict", "Tag conflict", problem.what(), body);
    if (problem.code != "tag_not_found") throw;
    return problem_response(404, "tag-not-found", "Tag not found", problem.what(),
                            {{"tag", old_name}});
  }
  return {.status = 204};
}

Response delete_tags(const Operations& operations, Request request) {
  const std::vector<std::string> tags = take_list(request, "tags");
  request.allow_query({});
  operations.links.remove_tags(tags, request.caller);
  return {.status = 204};
}

}  // namespace

std::vector<Route> listing_routes(const Operations& operations) {
  const auto list = [](std::string_view path, const Handler& handler) {
    return Route{.method = "GET", .path = path, .handler = handler, .page_size = "itemsPerPage"};
  };
  return {list("/rest/short-urls", on_worker(list_short_urls, operations)),
          list("/rest/tags", on_worker(std::bind_front(list_tag_page, false), operations)),
          list("/rest/tags/stats", on_worker(std::bind_front(list_tag_page, true), operations)),
          {"PUT", "/rest/tags", on_worker(rename_tag, operations), Access::kKey, Lane::kBulk},
          {"DELETE", "/rest/tags", on_worker(delete_tags, operations), Access::kKey, Lane::kBulk,
           Scope::kEdit}};
}

}  // namespace edgelink::shlink
