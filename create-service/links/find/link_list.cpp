#include "create-service/links/find/link_list.hpp"

#include <fmt/format.h>

#include <boost/algorithm/hex.hpp>
#include <boost/algorithm/string/split.hpp>

#include "common/text.hpp"
#include "common/utf8.hpp"

namespace edgelink {
namespace {

constexpr std::int64_t kMaxExaminedLinks = 10'000;
constexpr char kCursorVersion = '1';

std::string cursor_after(const Link& link) {
  return kCursorVersion + to_hex(link.owner + '\0' + format_rfc3339(link.created_at) + '\0' +
                                 link.code + '\0' + link.domain);
}

// The link that a cursor follows, with only the fields that order lists.
Link link_before(std::string_view cursor) {
  if (!cursor.starts_with(kCursorVersion)) throw bad_cursor();
  const std::vector<std::string> parts = cursor_parts(cursor.substr(1), 4);
  const auto created_at = parse_rfc3339(parts[1]);
  if (!created_at) throw bad_cursor();
  return {.domain = parts[3], .code = parts[2], .owner = parts[0], .created_at = *created_at};
}

// Splits a filter in three: the conditions that an index answers in the list's order, those that an
// index answers in no order, and those that are checked link by link.
class ListQuery {
 public:
  ListQuery(const LinkFilter& filter, const ListPaging& paging)
      : limit_(paging.limit), checked_(filter) {
    if (!paging.cursor.empty()) after_ = link_before(paging.cursor);
    const bool by_age = filter.key_id || (paging.newest_first && !filter.owner);
    by_owner_ = !by_age && !filter.owner;
    std::swap(checked_.owner, ordered_.owner);
    std::swap(checked_.key_id, ordered_.key_id);
    std::swap(checked_.with_tags, unordered_.with_tags);
    // The indexes of hosts, and of links that have ended, have the owner ahead of the date.
    LinkFilter& ahead_of_owner = by_age ? unordered_ : ordered_;
    std::swap(checked_.host, ahead_of_owner.host);
    if (filter.state != "active" && filter.state != "scheduled" && !ordered_.host)
      std::swap(checked_.state, ahead_of_owner.state);
    if (by_owner_) return;
    std::swap(checked_.created_after, ordered_.created_after);
    std::swap(checked_.created_before, ordered_.created_before);
    // Given two upper bounds, PostgreSQL may start from the further one, so it gets the nearer.
    if (!after_ || !ordered_.created_before) return;
    if (*ordered_.created_before <= after_->created_at) {
      after_.reset();
    } else {
      ordered_.created_before.reset();
    }
  }

  // Gives up to limit + 1 rows: the links that match, and the last one examined if there are more.
  Result run(Connection& connection) const {
    Binder bind;
    std::string checked = filter_sql(checked_, bind);
    std::string source = in_range(bind);
    bool checks_any = checked_ != LinkFilter();
    if (unordered_ != LinkFilter()) {
      const std::string unordered = " AND " + filter_sql(unordered_, bind);
      if (has_a_page_nearby(connection)) {
        checked += unordered;
        checks_any = true;
      } else {
        // OFFSET 0 hides the order from the planner, which then fetches all matches and sorts them.
        source = "(SELECT * FROM " + source + unordered + " OFFSET 0) AS links";
      }
    }
    const std::string sql =
        fmt::format(R"(
        SELECT {0}, matches, is_last FROM (
          SELECT *, ({1}) IS TRUE AS matches,
                 row_number() OVER (ORDER BY {2} ROWS UNBOUNDED PRECEDING) = {3} AS is_last
          FROM (SELECT *, {4} AS host FROM {5} ORDER BY {2} LIMIT {3}) AS candidates) AS examined
        WHERE matches OR is_last ORDER BY {2} LIMIT {6})",
                    kLinkColumns, checked, order(), checks_any ? kMaxExaminedLinks : limit_ + 1,
                    host(), source, limit_ + 1);
    return connection.batch({steer_planner(Plan::kIndexOrder), {sql, bind.params}}).back();
  }

 private:
  // Whether walking the links in order finds a page soon enough. If not, the matches are few, or
  // lie close together further on, and either way their own index fetches them quickly.
  bool has_a_page_nearby(Connection& connection) const {
    Binder bind;
    const std::string sql = fmt::format(R"(
        SELECT 1 FROM (SELECT *, {} AS host FROM {} ORDER BY {} LIMIT {}) AS nearby
        WHERE {} OFFSET {} LIMIT 1)",
                                        host(), in_range(bind), order(), kMaxExaminedLinks,
                                        filter_sql(unordered_, bind), limit_);
    return !connection.batch({steer_planner(Plan::kIndexOrder), {sql, bind.params}}).back().empty();
  }

  std::string in_range(Binder& bind) const {
    std::string sql = "links WHERE " + filter_sql(ordered_, bind);
    if (!after_) return sql;
    return sql + fmt::format(" AND ({}created_at, code, domain) < ({}{}, {}, {})",
                             by_owner_ ? "owner, " : "",
                             by_owner_ ? bind(after_->owner) + ", " : "", bind(after_->created_at),
                             bind(after_->code), bind(after_->domain));
  }

  const char* host() const { return ordered_.host ? kHostKeySql : "NULL"; }

  std::string order() const {
    return fmt::format("{}{}created_at DESC, code DESC, domain DESC",
                       ordered_.host ? "host DESC, " : "", by_owner_ ? "owner DESC, " : "");
  }

  std::int64_t limit_;
  std::optional<Link> after_;
  bool by_owner_ = false;
  LinkFilter ordered_;
  LinkFilter unordered_;
  LinkFilter checked_;
};

}  // namespace

Problem bad_cursor() {
  return bad_field("cursor", "is not a next_cursor from an earlier page");
}

std::vector<std::string> cursor_parts(std::string_view hex, std::size_t count) try {
  const std::string text = boost::algorithm::unhex(std::string(hex));
  std::vector<std::string> parts;
  boost::algorithm::split(parts, text, [](char c) { return c == '\0'; });
  if (!is_utf8(text) || parts.size() != count) throw bad_cursor();
  return parts;
} catch (const boost::algorithm::hex_decode_error&) {
  throw bad_cursor();
}

LinkPage list_links(Database& database, const LinkFilter& filter, const ListPaging& paging) {
  const ListQuery query(filter, paging);
  Connection connection = database.connection();
  LinkPage page;
  for (const Row& row : query.run(connection)) {
    if (std::cmp_equal(page.links.size(), paging.limit)) {
      page.next_cursor = cursor_after(page.links.back());
      break;
    }
    Link link = link_from_row(row);
    if (row.boolean("is_last")) page.next_cursor = cursor_after(link);
    if (row.boolean("matches")) page.links.push_back(std::move(link));
  }
  return page;
}

}  // namespace edgelink
