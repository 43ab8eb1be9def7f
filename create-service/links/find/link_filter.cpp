#include "create-service/links/find/link_filter.hpp"

#include <fmt/format.h>
#include <unicode/locid.h>
#include <unicode/unistr.h>

#include <set>

#include "create-service/base/urls/target_url.hpp"

namespace edgelink {
namespace {

bool is_beyond_ascii(char c) {
  return static_cast<unsigned char>(c) >= 0x80;
}

std::string as_in_a_target(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    encoded += is_beyond_ascii(c) || c == ' '
                   ? fmt::format("%{:02x}", static_cast<unsigned char>(c))
                   : std::string(1, c);
  }
  return encoded;
}

// A target is stored in ASCII: "bücher" is "b%C3%BCcher" in a path, and "xn--bcher-kva" in a host.
// A capital has other bytes than its small letter, so the usual letter cases are all tried.
std::set<std::string> spellings_of(const std::string& text) {
  std::set<std::string> spellings{text, as_in_a_target(text)};
  if (std::ranges::none_of(text, is_beyond_ascii)) return spellings;
  icu::UnicodeString letters = icu::UnicodeString::fromUTF8(text);
  const auto add = [&spellings](const icu::UnicodeString& cased) {
    std::string utf8;
    spellings.insert(as_in_a_target(cased.toUTF8String(utf8)));
  };
  add(letters.toLower(icu::Locale::getRoot()));
  add(letters.toTitle(nullptr, icu::Locale::getRoot()));
  add(letters.toUpper(icu::Locale::getRoot()));
  if (std::string host; normalise_host_name(text, host) == nullptr && !host.empty())
    spellings.insert(host);
  return spellings;
}

std::string text_sql(const std::string& text, Binder& bind) {
  // Folding ASCII alone is several times quicker.
  const char* collation = std::ranges::any_of(text, is_beyond_ascii) ? "default" : "C";
  std::vector<std::string> patterns;
  for (const std::string& spelling : spellings_of(text)) {
    patterns.push_back(fmt::format(
        R"('%' || regexp_replace(lower({}::text COLLATE "{}"), '[%_\\]', '\\\&', 'g') || '%')",
        bind(spelling), collation));
  }
  return fmt::format(R"(lower(concat_ws(chr(10), code, url, title, array_to_string(tags, chr(10)))
                              COLLATE "{}") LIKE ANY (ARRAY[{}]))",
                     collation, fmt::join(patterns, ", "));
}

// The last three are spelled so that the planner sees which partial indexes hold them.
std::string_view state_sql(std::string_view state) {
  if (state == "active") {
    return "disabled_at IS NULL AND url IS NOT NULL AND (expires_at > now()) IS NOT FALSE AND "
           "(starts_at > now()) IS NOT TRUE";
  }
  if (state == "scheduled") {
    return "disabled_at IS NULL AND url IS NOT NULL AND (expires_at > now()) IS NOT FALSE AND "
           "starts_at > now()";
  }
  if (state == "expired")
    return "disabled_at IS NULL AND (url IS NULL OR (expires_at <= now() AND url IS NOT NULL))";
  if (state == "disabled") return "disabled_at IS NOT NULL AND erased_at IS NULL";
  if (state == "erased") return "disabled_at IS NOT NULL AND erased_at IS NOT NULL";
  throw bad_field("state", "must be active, scheduled, expired, disabled or erased");
}

// With a plain "=", the host would drop out of a list's order, and the planner could take the
// owner's index for a common host, however far back that host's links begin.
std::string host_sql(std::string_view name, Binder& bind) {
  std::string host;
  if (normalise_host_name(name, host) != nullptr || host.empty())
    throw bad_field("host", "must be a host name, without a scheme or a port");
  return fmt::format("{} = ANY (ARRAY[host_key({})])", kHostKeySql, bind(host));
}

std::string tags_sql(const TagFilter& filter, Binder& bind) {
  return fmt::format("tags {} {}::text[]", filter.needs_all ? "@>" : "&&", bind(filter.tags));
}

}  // namespace

void LinkFilter::keep_domain(const std::string& domain) {
  if (!domains) domains.emplace(1, domain);
  std::erase_if(*domains, [&](const std::string& each) { return each != domain; });
}

LinkFilter visible_links_of(const Caller& caller, Scope scope) {
  caller.require(scope);
  LinkFilter filter{.domains = caller.domains, .without_deleted = true};
  if (!caller.admin) filter.owner = caller.owner;
  return filter;
}

std::string filter_sql(const LinkFilter& filter, Binder& bind) {
  std::string sql = "true";
  const auto add = [&sql](std::string_view condition) { sql.append(" AND ").append(condition); };
  if (filter.owner) add("owner = " + bind(*filter.owner));
  if (filter.domains) add("domain = ANY (" + bind(*filter.domains) + "::text[])");
  if (filter.key_id) add("key_id = " + bind(*filter.key_id));
  if (filter.state) add(state_sql(*filter.state));
  if (filter.host) add(host_sql(*filter.host, bind));
  if (filter.code) add("code = " + bind(*filter.code));
  if (filter.text) add(text_sql(*filter.text, bind));
  if (!filter.with_tags.tags.empty()) add(tags_sql(filter.with_tags, bind));
  if (!filter.without_tags.tags.empty())
    add("(" + tags_sql(filter.without_tags, bind) + ") IS NOT TRUE");
  if (filter.created_after) add("created_at >= " + bind(*filter.created_after));
  if (filter.created_before) add("created_at < " + bind(*filter.created_before));
  if (filter.without_expired) add("(expires_at > now()) IS NOT FALSE");
  if (filter.without_deleted) add("deleted_at IS NULL");
  return sql;
}

Result run_search(Database& database, const std::string& sql, Params params, Plan plan) {
  Connection connection = database.connection();
  connection.set_timeout(std::chrono::seconds(11));
  return connection
      .batch({steer_planner(plan),
              {"SELECT set_config('statement_timeout', '10s', true)"},
              {sql, std::move(params)}})
      .back();
}

}  // namespace edgelink
