#include "create-service/links/find/link_list.hpp"

#include <fmt/format.h>

#include "create-service/base/json.hpp"
#include "create-service/base/problem.hpp"
#include "create-service/base/urls/target_url.hpp"
#include "create-service/links/find/list_cursor.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {
namespace {

constexpr std::int64_t kMaxExaminedLinks = 10'000;
constexpr const char* kHostKey = R"(target_host_key(url) COLLATE "C")";

// Only an index that gives the order can stop early, whatever the statistics say. The cost that
// this puts on sorting would start the JIT compiler.
constexpr const char* kPreferOrderedIndexes =
    "SELECT set_config('enable_sort', 'off', true), set_config('enable_seqscan', 'off', true), "
    "set_config('jit', 'off', true)";

// Splits a query's filters into three: those that an index answers in the list's order, those that
// an index answers in no order, and those that are checked link by link.
class ListStatement {
 public:
  explicit ListStatement(const LinkQuery& query)
      : limit_(query.limit),
        by_age_(query.key_id || (query.newest_first && query.owner == kEveryOwner)) {
    // These come first, so that choose_plan() can take the first parameters alone.
    if (query.tag) unordered_ += " AND tags @> ARRAY[" + bind(*query.tag) + "]";
    if (query.host && by_age_) add_host(*query.host);
    unordered_params_ = params_;
    if (query.host && !by_age_) add_host(*query.host);
    if (query.state) add_state(*query.state);
    add_range(query);
    if (query.key_id) indexed_ += " AND key_id = " + bind(*query.key_id);
    if (query.domains) checked_ += " AND domain = ANY (" + bind(*query.domains) + "::text[])";

    if (query.domain) checked_ += " AND domain = " + bind(*query.domain);

    if (query.text) {
      checked_ += " AND strpos(lower(concat_ws(chr(10), code, url, title) COLLATE \"default\"), " +
                  ("lower(" + bind(*query.text) + ")) > 0");
    }
  }

  // An index without the order gives all of its matches, to be sorted. That is quick if they are
  // few. If they are many, walking the links in order soon finds a page of them.
  void choose_plan(Connection& connection) {
    if (unordered_.empty()) return;
    const Statement count{
        fmt::format("SELECT count(*) FROM (SELECT 1 FROM links WHERE true {} LIMIT {}) AS matches",
                    unordered_, kMaxExaminedLinks),
        unordered_params_};
    if (connection.batch({{kPreferOrderedIndexes}, count})[1][0].integer(0) < kMaxExaminedLinks) {
      source_ = "(SELECT * FROM links WHERE true " + unordered_ + " OFFSET 0) AS links";
    } else {
      indexed_ += unordered_;
    }
  }

  // Gives up to limit + 1 rows: the links that match, and the last one examined if there are more.
  Statement finish() && {
    const std::int64_t examined = checked_.empty() ? limit_ + 1 : kMaxExaminedLinks;
    return {fmt::format(R"(
      SELECT {0}, matches, is_last FROM (
        SELECT *, (true {1}) IS TRUE AS matches,
               row_number() OVER (ORDER BY {2} ROWS UNBOUNDED PRECEDING) = {3} AS is_last
        FROM ({4} LIMIT {3}) AS candidates) AS examined
      WHERE matches OR is_last ORDER BY {2} LIMIT {5})",
                        kLinkColumns, checked_, order_, examined, candidates(), limit_ + 1),
            std::move(params_)};
  }

 private:
  std::string bind(Param value) {
    params_.push_back(std::move(value));
    return '$' + std::to_string(params_.size());
  }

  void add_range(const LinkQuery& query) {
    const bool one_owner = query.owner != kEveryOwner;
    const bool dates_are_indexed = one_owner || by_age_;
    if (one_owner) indexed_ += " AND owner = " + bind(query.owner);
    if (!dates_are_indexed) order_.insert(0, "owner DESC, ");
    if (by_host_) order_.insert(0, "host DESC, ");
    std::string& dates = dates_are_indexed ? indexed_ : checked_;
    if (query.created_after) dates += " AND created_at >= " + bind(*query.created_after);
    std::optional<ListPosition> after;
    if (!query.cursor.empty()) after = decode_cursor(query.cursor);
    // Given two upper bounds, PostgreSQL may start from the further one, so it gets the nearer.
    const bool date_is_nearer =
        query.created_before && (!after || *query.created_before <= after->created_at);
    if (date_is_nearer || (query.created_before && !dates_are_indexed)) {
      dates += " AND created_at < " + bind(*query.created_before);
    }
    if (!after || (date_is_nearer && dates_are_indexed)) return;
    const std::string rest =
        fmt::format("{}, {}, {}", bind(after->created_at), bind(after->code), bind(after->domain));
    indexed_ += dates_are_indexed ? fmt::format(" AND (created_at, code, domain) < ({})", rest)
                                  : fmt::format(" AND (owner, created_at, code, domain) < ({}, {})",
                                                bind(after->owner), rest);
  }

  void add_host(std::string_view name) {
    std::string host;
    if (normalise_host_name(name, host) != nullptr || host.empty()) {
      throw bad_field("host", "must be a host name, without a scheme or a port");
    }
    // With a plain "=", the host would drop out of the order, and the planner could take the
    // owner's index for a common host, however far back that host's links begin.
    by_host_ = !by_age_;
    (by_host_ ? indexed_ : unordered_) +=
        fmt::format(" AND {} = ANY (ARRAY[host_key({})])", kHostKey, bind(host));
  }

  void add_state(std::string_view state) {
    constexpr const char* kEnabled =
        " AND disabled_at IS NULL AND url IS NOT NULL AND (expires_at IS NULL OR expires_at > "
        "now())";
    // The indexes of disabled and of expired links start with the owner.
    std::string& by_owner = by_age_ ? unordered_ : by_host_ ? checked_ : indexed_;
    if (state == state_name(LinkState::kActive)) {
      checked_ += std::string(kEnabled) + " AND (starts_at IS NULL OR starts_at <= now())";
    } else if (state == state_name(LinkState::kScheduled)) {
      checked_ += std::string(kEnabled) + " AND starts_at > now()";
    } else if (state == state_name(LinkState::kDisabled)) {
      by_owner += " AND disabled_at IS NOT NULL AND erased_at IS NULL";
    } else if (state == state_name(LinkState::kErased)) {
      by_owner += " AND disabled_at IS NOT NULL AND erased_at IS NOT NULL";
    } else if (state == state_name(LinkState::kExpired)) {
      checked_ += " AND disabled_at IS NULL AND (url IS NULL OR expires_at <= now())";
      if (by_age_) unordered_ += " AND (url IS NULL OR (expires_at <= now() AND url IS NOT NULL))";
      only_expired_ = !by_host_ && !by_age_;
    } else {
      throw bad_field("state", "must be active, scheduled, expired, disabled or erased");
    }
  }

  std::string candidates() const {
    if (!only_expired_) {
      return fmt::format("SELECT *, {} AS host FROM {} WHERE true {} ORDER BY {}",
                         by_host_ ? kHostKey : "NULL", source_, indexed_, order_);
    }
    // Those whose target cleanup has dropped, and the others, each have an index.
    return fmt::format(R"(
      (SELECT * FROM {2} WHERE url IS NULL {0} ORDER BY {1}) UNION ALL
      (SELECT * FROM {2} WHERE expires_at <= now() AND url IS NOT NULL {0} ORDER BY {1})
      ORDER BY {1})",
                       indexed_, order_, source_);
  }

  std::int64_t limit_;
  bool by_age_;  // alone, and not owner by owner
  std::string source_ = "links";
  std::string unordered_;
  Params unordered_params_;
  Params params_;
  std::string order_ = "created_at DESC, code DESC, domain DESC";
  std::string indexed_;
  std::string checked_;
  bool by_host_ = false;
  bool only_expired_ = false;
};

std::string cursor_after(const Link& link) {
  return encode_cursor({link.owner, link.created_at, link.code, link.domain});
}

}  // namespace

LinkPage list_links(Database& database, const LinkQuery& query) {
  ListStatement statement(query);
  Connection connection = database.connection();
  statement.choose_plan(connection);
  const auto results = connection.batch({{kPreferOrderedIndexes}, std::move(statement).finish()});
  LinkPage page;
  for (const Row& row : results[1]) {
    if (std::cmp_equal(page.links.size(), query.limit)) {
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
