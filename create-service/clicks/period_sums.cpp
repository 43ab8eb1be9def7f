#include "create-service/clicks/period_sums.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <string>
#include <vector>

#include "create-service/base/problem.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kReferrersPerDay = 100;
// Few enough that their pages are still in PostgreSQL's buffers between being read and written.
constexpr std::size_t kPeriodsAtOnce = 1000;

constexpr const char* kPeriodTables[] = {"click_link_days", "click_link_hours", "click_group_days",
                                         "click_group_hours"};
constexpr std::string_view kLinkSubject[] = {"domain", "code"};
constexpr std::string_view kGroupSubject[] = {"tag", "owner", "domain"};
constexpr std::string_view kTallyColumns[] = {"clicks_by_slot", "bots_by_slot", "referrers",
                                              "countries", "devices"};
constexpr std::size_t kFirstBreakdown = 2;

std::span<const std::string_view> tally_columns(bool days) {
  return std::span(kTallyColumns).first(days ? std::size(kTallyColumns) : kFirstBreakdown);
}

// Both statements take the periods' first minutes, then an array for each column of the subject.
// The upsert goes on with the clicks, the bots and each tally.
struct PeriodStatements {
  PeriodStatements(std::string_view table, bool days, std::span<const std::string_view> subject,
                   std::span<const std::string_view> tallies) {
    int parameter = 1;
    const auto unnest = [&](std::string_view column) {
      const bool is_number = column == "clicks" || column == "bots";
      return fmt::format(", unnest(${}::{}[]) AS {}", ++parameter, is_number ? "bigint" : "text",
                         column);
    };
    const std::string_view period = days ? "day" : "hour";
    const std::string key = fmt::format("{}, {}", period, fmt::join(subject, ", "));
    std::string values = days ? "date 'epoch' + unnest($1::integer[]) / 1440 AS day"
                              : "to_timestamp(unnest($1::bigint[]) * 60) AS hour";
    for (const std::string_view column : subject) {
      values += unnest(column);
    }
    select = fmt::format(
        "SELECT position, clicks + bots, {} FROM (SELECT {}, "
        "generate_series(0, cardinality($1) - 1) AS position) AS new JOIN {} USING ({})",
        fmt::join(tallies, ", "), values, table, key);

    values += unnest("clicks");
    values += unnest("bots");
    std::string changes = "clicks = old.clicks + excluded.clicks, bots = old.bots + excluded.bots";
    for (const std::string_view column : tallies) {
      values += unnest(column);
      changes += fmt::format(", {0} = excluded.{0}", column);
    }
    upsert = fmt::format(
        "INSERT INTO {0} AS old ({1}, clicks, bots, {2}) SELECT {3} ON CONFLICT ({1}) "
        "DO UPDATE SET {4} RETURNING clicks + bots",
        table, key, fmt::join(tallies, ", "), values, changes);
  }

  std::string select;
  std::string upsert;
};

std::string_view device_label(Device device) {
  return device == Device::kUnknown ? kUnknownLabel : device_name(device);
}

}  // namespace

std::array<std::string_view, 3> breakdown_labels(const ClickRow& row) {
  if (row.device == Device::kUnknown) return {kUnknownLabel, kUnknownLabel, kUnknownLabel};
  std::string_view referrer = row.referrer.empty() ? kDirectLabel : row.referrer;
  if (referrer == kUnreadableReferrer) referrer = kUnknownLabel;
  const std::string_view country(row.country.data(), row.country.size());
  return {referrer, row.country == Country{} ? kUnknownLabel : country, device_label(row.device)};
}

void PeriodSums::add(const Subject& subject, std::span<const ClickRow> rows) {
  const std::uint32_t period_minutes = has_days() ? kMinutesPerDay : 60;
  const std::uint32_t slot_minutes = has_days() ? 15 : 1;
  // Neighbouring rows mostly share a slot, so it and the devices are looked up once for each run.
  while (!rows.empty()) {
    const std::uint32_t slot = rows[0].minute / slot_minutes;
    const std::uint32_t offset = (rows[0].minute - shift_) % period_minutes;
    Sums& sums = sums_.try_emplace(sums_.end(), {rows[0].minute - offset, subject})->second;
    ClickCounts counts;
    std::array<std::int64_t, static_cast<std::size_t>(Device::kBot)> by_device{};
    for (; !rows.empty() && rows[0].minute / slot_minutes == slot; rows = rows.subspan(1)) {
      const ClickRow& row = rows[0];
      counts += counts_of(row);
      if (row.device == Device::kBot || !has_days()) continue;
      const auto labels = breakdown_labels(row);
      sums.tallies[kFirstBreakdown].add(labels[0], row.count);
      sums.tallies[kFirstBreakdown + 1].add(labels[1], row.count);
      by_device.at(static_cast<std::size_t>(row.device)) += row.count;
    }
    sums.counts += counts;
    const std::string label = std::to_string(offset / slot_minutes);
    if (counts.clicks > 0) sums.tallies[0].add(label, counts.clicks);
    if (counts.bots > 0) sums.tallies[1].add(label, counts.bots);
    for (std::size_t device = 0; device < by_device.size(); ++device) {
      if (by_device[device] == 0) continue;
      sums.tallies[kFirstBreakdown + 2].add(device_label(static_cast<Device>(device)),
                                            by_device[device]);
    }
  }
}

void PeriodSums::write(Connection& connection) {
  std::vector<AllSums::value_type*> some;
  for (AllSums::value_type& period : sums_) {
    some.push_back(&period);
    if (some.size() == kPeriodsAtOnce) write_some(connection, std::exchange(some, {}));
  }
  if (!some.empty()) write_some(connection, some);
  sums_.clear();
}

void PeriodSums::write_some(Connection& connection,
                            std::span<AllSums::value_type* const> some) const {
  using Names = std::span<const std::string_view>;
  const Names subject = table_ < kGroupDays ? Names(kLinkSubject) : Names(kGroupSubject);
  const Names tallies = tally_columns(has_days());
  const PeriodStatements statements(kPeriodTables[table_], has_days(), subject, tallies);

  Params params;
  const auto add_column = [&](auto value_of) {
    std::vector<decltype(value_of(*some[0]))> values;
    values.reserve(some.size());
    for (const AllSums::value_type* period : some) {
      values.push_back(value_of(*period));
    }
    params.emplace_back(values);
  };
  add_column([](const auto& period) { return period.first.first; });
  for (std::size_t i = 0; i < subject.size(); ++i) {
    add_column([i](const auto& period) { return period.first.second[i]; });
  }
  std::int64_t expected = 0;  // clicks and bots in all these rows, once they are written
  for (const AllSums::value_type* period : some) {
    expected += period->second.counts.clicks + period->second.counts.bots;
  }
  for (const Row stored : connection.query(statements.select, params)) {
    expected += stored.integer(1);
    Sums& sums = some[static_cast<std::size_t>(stored.integer(0))]->second;
    for (std::size_t i = 0; i < tallies.size(); ++i) {
      sums.tallies[i].add_text(stored.text(static_cast<int>(i) + 2));
    }
  }
  add_column([](const auto& period) { return period.second.counts.clicks; });
  add_column([](const auto& period) { return period.second.counts.bots; });
  for (std::size_t i = 0; i < tallies.size(); ++i) {
    const std::size_t limit = i == kFirstBreakdown ? kReferrersPerDay : Tally::kEveryLabel;
    add_column([=](const auto& period) { return period.second.tallies[i].text(limit); });
  }
  for (const Row written : connection.query(statements.upsert, params)) {
    expected -= written.integer(0);
  }
  // On Citus, a worker that failed during a commit finishes it later, when the lock has long been
  // released. The tallies that were read then lacked that commit's clicks, and would overwrite
  // them.
  if (expected != 0) throw Unavailable("counts changed while clicks were being added to them");
}

// A tally may repeat a label, so joining two adds them up.
void move_group(Connection& connection, const PeriodSums::Subject& group,
                std::optional<std::string_view> new_tag) {
  for (const bool days : {true, false}) {
    std::string joins;
    for (const std::string_view column : tally_columns(days)) {
      joins += fmt::format(", {0} = trim(old.{0} || ' ' || excluded.{0})", column);
    }
    connection.query(
        fmt::format(R"(
        WITH moved AS (DELETE FROM click_group_{0}s WHERE (tag, owner, domain) = ($1, $2, $3) RETURNING *)
        INSERT INTO click_group_{0}s AS old (tag, {0}, owner, domain, clicks, bots, {1})
        SELECT $4::text, {0}, owner, domain, clicks, bots, {1} FROM moved WHERE $4 IS NOT NULL
        ON CONFLICT (tag, {0}, owner, domain) DO UPDATE
        SET clicks = old.clicks + excluded.clicks, bots = old.bots + excluded.bots{2})",
                    days ? "day" : "hour", fmt::join(tally_columns(days), ", "), joins),
        {group[0], group[1], group[2], new_tag});
  }
}

}  // namespace edgelink
