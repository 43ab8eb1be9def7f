#include "create-service/clicks/period_sums.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

#include "create-service/base/problem.hpp"
#include "create-service/postgres/sql_builder.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kReferrersPerDay = 100;

constexpr std::string_view kTallyColumns[] = {"clicks_by_slot", "bots_by_slot", "referrers",
                                              "countries", "devices"};
enum TallyIndex : std::size_t { kClicksBySlot, kBotsBySlot, kReferrers, kCountries, kDevices };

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

std::span<const std::string_view> PeriodTable::tally_columns() const {
  return std::span(kTallyColumns).first(has_days() ? kDevices + 1 : kBotsBySlot + 1);
}

void PeriodSums::add(const SubjectKey& key, std::span<const ClickRow> rows) {
  const std::uint32_t period_minutes = table_.has_days() ? 24 * 60 : 60;
  const std::uint32_t slot_minutes = table_.has_days() ? 15 : 1;
  // Neighbouring rows mostly share a slot, so each run of such rows is summed before it is stored.
  while (!rows.empty()) {
    const std::uint32_t slot = rows[0].minute / slot_minutes;
    const std::uint32_t offset = (rows[0].minute - shift_) % period_minutes;
    Sums& sums = sums_.try_emplace(sums_.end(), {rows[0].minute - offset, key})->second;
    ClickCounts counts;
    std::array<std::int64_t, static_cast<std::size_t>(Device::kBot)> by_device{};
    for (; !rows.empty() && rows[0].minute / slot_minutes == slot; rows = rows.subspan(1)) {
      const ClickRow& row = rows[0];
      counts += counts_of(row);
      if (row.device == Device::kBot || !table_.has_days()) continue;
      const auto labels = breakdown_labels(row);
      sums.tallies[kReferrers].add(labels[0], row.count);
      sums.tallies[kCountries].add(labels[1], row.count);
      by_device.at(static_cast<std::size_t>(row.device)) += row.count;
    }
    sums.counts += counts;
    const std::string label = std::to_string(offset / slot_minutes);
    if (counts.clicks > 0) sums.tallies[kClicksBySlot].add(label, counts.clicks);
    if (counts.bots > 0) sums.tallies[kBotsBySlot].add(label, counts.bots);
    for (std::size_t device = 0; device < by_device.size(); ++device) {
      if (by_device[device] == 0) continue;
      sums.tallies[kDevices].add(device_label(static_cast<Device>(device)), by_device[device]);
    }
  }
}

void PeriodSums::write(Connection& connection) {
  if (sums_.empty()) return;
  // The sums go to PostgreSQL as an array for each column, and `values` unpacks those.
  Binder bind;
  bind(array_of(sums_, [](const auto& sum) { return sum.first.first; }));
  std::string values = table_.has_days() ? "date 'epoch' + unnest($1::integer[]) / 1440 AS day"
                                         : "to_timestamp(unnest($1::bigint[]) * 60) AS hour";
  const auto add_column = [&](std::string_view name, std::string_view type, auto value_of) {
    values += fmt::format(", unnest({}::{}[]) AS {}", bind(array_of(sums_, value_of)), type, name);
  };
  std::string key = table_.period_column();
  const auto key_columns = table_.subject == Subject::kLink ? SubjectKey{"domain", "code"}
                                                            : SubjectKey{"tag", "owner", "domain"};
  for (std::size_t i = 0; i < key_columns.size() && !key_columns[i].empty(); ++i) {
    key.append(", ").append(key_columns[i]);
    add_column(key_columns[i], "text", [i](const auto& sum) { return sum.first.second[i]; });
  }

  std::int64_t expected = 0;  // clicks and bots in all these rows, once they are written
  std::vector<Sums*> by_position;
  for (auto& [place, sums] : sums_) {
    expected += sums.counts.clicks + sums.counts.bots;
    by_position.push_back(&sums);
  }
  const auto tallies = table_.tally_columns();
  const std::string select = fmt::format(R"(
      SELECT position, clicks + bots, {}
      FROM (SELECT {}, generate_series(0, cardinality($1) - 1) AS position) AS new JOIN {} USING ({}))",
                                         fmt::join(tallies, ", "), values, table_.name(), key);
  for (const Row stored : connection.query(select, bind.params)) {
    expected += stored.integer(1);
    Sums& sums = *by_position.at(static_cast<std::size_t>(stored.integer(0)));
    for (std::size_t i = 0; i < tallies.size(); ++i) {
      sums.tallies[i].add_text(stored.text(static_cast<int>(i) + 2));
    }
  }

  add_column("clicks", "bigint", [](const auto& sum) { return sum.second.counts.clicks; });
  add_column("bots", "bigint", [](const auto& sum) { return sum.second.counts.bots; });
  std::string changes = "clicks = old.clicks + excluded.clicks, bots = old.bots + excluded.bots";
  for (std::size_t i = 0; i < tallies.size(); ++i) {
    const std::size_t limit = i == kReferrers ? kReferrersPerDay : Tally::kEveryLabel;
    add_column(tallies[i], "text",
               [=](const auto& sum) { return sum.second.tallies[i].text(limit); });
    changes += fmt::format(", {0} = excluded.{0}", tallies[i]);
  }
  const std::string upsert =
      fmt::format(R"(
      INSERT INTO {0} AS old ({1}, clicks, bots, {2}) SELECT {3}
      ON CONFLICT ({1}) DO UPDATE SET {4} RETURNING clicks + bots)",
                  table_.name(), key, fmt::join(tallies, ", "), values, changes);
  for (const Row written : connection.query(upsert, bind.params)) {
    expected -= written.integer(0);
  }
  sums_.clear();
  // On Citus, a worker that failed during a commit finishes it after the lock has been released.
  // If that fell between our read and our write, our tallies lack its clicks and must not be kept.
  if (expected != 0) throw Unavailable("counts changed while clicks were being added to them");
}

// A tally may repeat a label, so joining two adds them up.
void move_group(Connection& connection, const SubjectKey& group,
                std::optional<std::string_view> new_tag) {
  for (const Period period : {Period::kDay, Period::kHour}) {
    const PeriodTable table{Subject::kGroup, period};
    std::string joins;
    for (const std::string_view column : table.tally_columns()) {
      joins += fmt::format(", {0} = trim(old.{0} || ' ' || excluded.{0})", column);
    }
    connection.query(
        fmt::format(R"(
        WITH moved AS (DELETE FROM click_group_{0}s WHERE (tag, owner, domain) = ($1, $2, $3) RETURNING *)
        INSERT INTO click_group_{0}s AS old (tag, {0}, owner, domain, clicks, bots, {1})
        SELECT $4::text, {0}, owner, domain, clicks, bots, {1} FROM moved WHERE $4 IS NOT NULL
        ON CONFLICT (tag, {0}, owner, domain) DO UPDATE
        SET clicks = old.clicks + excluded.clicks, bots = old.bots + excluded.bots{2})",
                    table.period_column(), fmt::join(table.tally_columns(), ", "), joins),
        {group[0], group[1], group[2], new_tag});
  }
}

}  // namespace edgelink
