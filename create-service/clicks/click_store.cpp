#include "create-service/clicks/click_store.hpp"

#include <algorithm>
#include <span>
#include <tuple>
#include <utility>

#include "create-service/clicks/tally.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kReferrersPerDay = 100;
// Few enough that their pages are still in PostgreSQL's buffers between being read and written.
constexpr std::size_t kDaysAtOnce = 1000;
constexpr std::uint32_t kMinutesPerDay = 24 * 60;

// A frozen instance must not keep the lock. Every statement here is a run of key lookups, which
// the planner would now and then trade for a scan of a whole table, or stop to compile.
constexpr const char* kSetUpClickTransaction = R"(
    SET LOCAL idle_in_transaction_session_timeout = '30s';
    SET LOCAL enable_hashjoin = off;
    SET LOCAL enable_mergejoin = off;
    SET LOCAL enable_memoize = off;
    SET LOCAL enable_seqscan = off;
    SET LOCAL jit = off)";

constexpr const char* kUpdateTotals = R"(
    UPDATE click_totals AS total
    SET clicks = total.clicks + new.clicks, bots = total.bots + new.bots,
        cdn_clicks = total.cdn_clicks + new.clicks * $5::boolean::integer
    FROM unnest($1::text[], $2::text[], $3::bigint[], $4::bigint[])
         WITH ORDINALITY AS new (domain, code, clicks, bots, position)
    WHERE total.domain = new.domain AND total.code = new.code
    RETURNING position - 1)";

constexpr const char* kInsertTotals = R"(
    WITH known AS (
        SELECT new.*, links.owner
        FROM unnest($1::text[], $2::text[], $3::bigint[], $4::bigint[])
             WITH ORDINALITY AS new (domain, code, clicks, bots, position)
        JOIN links USING (domain, code)
    ), inserted AS (
        INSERT INTO click_totals (domain, code, owner, clicks, bots, cdn_clicks)
        SELECT domain, code, owner, clicks, bots, clicks * $5::boolean::integer FROM known
    )
    SELECT position - 1 FROM known)";

constexpr const char* kUpsertMinutes = R"(
    INSERT INTO click_minutes AS old (domain, code, clicks, bots, minute)
    SELECT domain, code, clicks, bots, to_timestamp(minute * 60)
    FROM unnest($1::text[], $2::text[], $3::bigint[], $4::bigint[], $5::bigint[])
         AS new (domain, code, clicks, bots, minute)
    ON CONFLICT (minute, domain, code) DO UPDATE
    SET clicks = old.clicks + excluded.clicks, bots = old.bots + excluded.bots)";

constexpr const char* kSelectDays = R"(
    SELECT position - 1, clicks_by_hour, bots_by_hour, referrers, countries, devices
    FROM unnest($1::text[], $2::text[], $3::integer[])
         WITH ORDINALITY AS new (domain, code, day, position)
    JOIN click_days AS old
      ON (old.day, old.domain, old.code) = (date 'epoch' + new.day, new.domain, new.code))";

constexpr const char* kUpsertDays = R"(
    INSERT INTO click_days AS old (domain, code, clicks, bots, day, clicks_by_hour, bots_by_hour,
                                   referrers, countries, devices)
    SELECT unnest($1::text[]), unnest($2::text[]), unnest($3::bigint[]), unnest($4::bigint[]),
           date 'epoch' + unnest($5::integer[]), unnest($6::text[]), unnest($7::text[]),
           unnest($8::text[]), unnest($9::text[]), unnest($10::text[])
    ON CONFLICT (day, domain, code) DO UPDATE
    SET clicks = old.clicks + excluded.clicks, bots = old.bots + excluded.bots,
        clicks_by_hour = excluded.clicks_by_hour, bots_by_hour = excluded.bots_by_hour,
        referrers = excluded.referrers, countries = excluded.countries, devices = excluded.devices)";

using RowGroup = std::span<const ClickRow>;

// Rows that belong together, as the columns that every table has.
struct RowGroups {
  std::vector<RowGroup> groups;
  std::vector<std::string_view> domains;
  std::vector<std::string_view> codes;
  std::vector<std::int64_t> clicks;
  std::vector<std::int64_t> bots;
  std::vector<std::uint32_t> periods;

  void add(RowGroup group, std::uint32_t period = 0) {
    groups.push_back(group);
    domains.push_back(group[0].key.domain);
    codes.push_back(group[0].key.code);
    periods.push_back(period);
    clicks.push_back(0);
    bots.push_back(0);
    for (const ClickRow& row : group) {
      (row.device == Device::kBot ? bots : clicks).back() += row.count;
    }
  }

  // Adds a group for each link and each period of `minutes` in the sorted rows.
  void add_each(RowGroup rows, std::uint32_t minutes) {
    while (!rows.empty()) {
      const std::uint32_t period = rows[0].minute / minutes;
      std::size_t size = 1;
      while (size < rows.size() && rows[size].key == rows[0].key &&
             rows[size].minute / minutes == period) {
        ++size;
      }
      add(rows.first(size), period);
      rows = rows.subspan(size);
    }
  }
};

// Runs a statement that returns the positions of the links that it counted, and returns the rest.
RowGroups count_totals(Connection& connection, const char* sql, const RowGroups& links,
                       ClickSource source) {
  if (links.groups.empty()) return {};
  std::vector<bool> counted(links.groups.size());
  for (const Row row : connection.query(sql, {links.domains, links.codes, links.clicks, links.bots,
                                              source == ClickSource::kCdnLog})) {
    counted.at(static_cast<std::size_t>(row.integer(0))) = true;
  }
  RowGroups rest;
  for (std::size_t i = 0; i < counted.size(); ++i) {
    if (!counted[i]) rest.add(links.groups[i]);
  }
  return rest;
}

std::string_view hour_label(std::uint32_t minute) {
  constexpr std::string_view kHours = "000102030405060708091011121314151617181920212223";
  return kHours.substr(std::size_t{minute % kMinutesPerDay / 60} * 2, 2);
}

// In the order of the columns of click_days.
enum DayTally { kClicksByHour, kBotsByHour, kReferrers, kCountries, kDevices, kDayTallies };

void tally_row(const ClickRow& row, std::span<Tally, kDayTallies> tallies) {
  const bool bot = row.device == Device::kBot;
  tallies[bot ? kBotsByHour : kClicksByHour].add(hour_label(row.minute), row.count);
  if (bot) return;
  const bool given_up = row.device == Device::kUnknown;
  std::string_view referrer = row.referrer.empty() ? kDirectLabel : row.referrer;
  if (given_up || referrer == kUnreadableReferrer) referrer = kUnknownLabel;
  const std::string_view country(row.country.data(), row.country.size());
  tallies[kReferrers].add(referrer, row.count);
  tallies[kCountries].add(row.country == Country{} ? kUnknownLabel : country, row.count);
  tallies[kDevices].add(given_up ? kUnknownLabel : device_name(row.device), row.count);
}

void count_days(Connection& connection, const RowGroups& days) {
  if (days.groups.empty()) return;
  const Result stored = connection.query(kSelectDays, {days.domains, days.codes, days.periods});
  std::vector<std::optional<Row>> earlier(days.groups.size());
  for (const Row row : stored) {
    earlier.at(static_cast<std::size_t>(row.integer(0))) = row;
  }
  std::vector<std::string> columns[kDayTallies];
  for (std::size_t i = 0; i < days.groups.size(); ++i) {
    Tally tallies[kDayTallies];
    for (const ClickRow& row : days.groups[i]) {
      tally_row(row, tallies);
    }
    for (int column = 0; column < kDayTallies; ++column) {
      if (earlier[i]) tallies[column].add_text(earlier[i]->text(1 + column));
      columns[column].push_back(
          tallies[column].text(column == kReferrers ? kReferrersPerDay : Tally::kEveryLabel));
    }
  }
  Params params{days.domains, days.codes, days.clicks, days.bots, days.periods};
  params.insert(params.end(), std::begin(columns), std::end(columns));
  connection.query(kUpsertDays, params);
}

}  // namespace

ClickTransaction::ClickTransaction(Connection& connection)
    : connection_(connection), transaction_(connection, "BEGIN ISOLATION LEVEL READ COMMITTED") {
  connection.set_timeout(std::chrono::seconds(60));
  connection.run_script(kSetUpClickTransaction);
  const Result locked = connection.query(R"(
      SELECT complete_through_ms, ids_pruned_before_ms, log_hits_pruned_before,
             ceil(extract(epoch FROM greatest(next_round_at, now()) - clock_timestamp()) * 1000)
      FROM click_progress FOR UPDATE)");
  progress_ = {locked[0].integer(0), locked[0].integer(1), locked[0].integer(2),
               Duration(locked[0].integer(3))};
}

AddedClicks ClickTransaction::add(std::vector<ClickRow> rows, ClickSource source) {
  // In the indexes' own order, so that neighbouring lookups share pages.
  std::sort(rows.begin(), rows.end(), [](const ClickRow& a, const ClickRow& b) {
    return std::tie(a.key.domain, a.key.code, a.minute) <
           std::tie(b.key.domain, b.key.code, b.minute);
  });
  RowGroups links;
  links.add_each(rows, std::numeric_limits<std::uint32_t>::max());
  const RowGroups first_clicked = count_totals(connection_, kUpdateTotals, links, source);
  const RowGroups unknown = count_totals(connection_, kInsertTotals, first_clicked, source);

  AddedClicks added;
  RowGroups minutes;
  RowGroups days;
  auto next_unknown = unknown.groups.begin();
  for (std::size_t i = 0; i < links.groups.size(); ++i) {
    if (next_unknown != unknown.groups.end() && next_unknown->data() == links.groups[i].data()) {
      added.for_unknown_links += links.clicks[i] + links.bots[i];
      ++next_unknown;
      continue;
    }
    added += {.clicks = links.clicks[i], .bots = links.bots[i]};
    minutes.add_each(links.groups[i], 1);
    days.add_each(links.groups[i], kMinutesPerDay);
    if (days.groups.size() >= kDaysAtOnce) count_days(connection_, std::exchange(days, {}));
  }
  if (minutes.groups.empty()) return added;
  connection_.query(kUpsertMinutes, {minutes.domains, minutes.codes, minutes.clicks, minutes.bots,
                                     minutes.periods});
  count_days(connection_, days);
  return added;
}

}  // namespace edgelink
