#include "create-service/clicks/older_clicks.hpp"

#include <deque>
#include <string>
#include <vector>

#include "create-service/clicks/click_shards.hpp"
#include "create-service/clicks/period_sums.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kOlderRowsAtOnce = 5000;

// Returns false if it was stopped first.
bool sum_older_day(Connection& connection, Time day, const std::stop_token& stop) {
  const std::string shard = std::to_string(kOlderShard);
  connection.query("DELETE FROM click_group_days WHERE day = $1 AND shard = $2", {day, shard});
  for (std::string last = joined({}); !stop.stop_requested();) {
    const Result page = hourly_days_after(connection, day, split_key(last), kOlderRowsAtOnce);
    PeriodSums sums(PeriodSums::kGroupDays);
    std::deque<std::vector<std::string>> tags;  // which the sums point into
    for (const Row row : page) {
      for (const std::string& tag : tags.emplace_back(group_tags(row.text_list("tags")))) {
        sums.add_day({tag, row.text("owner"), row.text(kPeriodDomain), shard}, row);
      }
      last = joined({row.text(kPeriodDomain), row.text(kPeriodCode)});
    }
    sums.write(connection);
    if (page.size() < kOlderRowsAtOnce) return true;
  }
  return false;
}

}  // namespace

void group_older_clicks(Database& database, const std::stop_token& stop) {
  for (const Row day :
       database.query("SELECT DISTINCT day FROM click_days_to_group ORDER BY day DESC")) {
    Connection connection = database.connection();
    ClickTransaction transaction(connection);
    if (!transaction.try_lock(ClickTransaction::kCounting, kOlderShard)) return;
    // First, so that whatever a 1.0.0 service writes from now on lists the day again.
    const Result listed =
        connection.query("DELETE FROM click_days_to_group WHERE day = $1", {day.time(0)});
    if (listed.affected() > 0 && !sum_older_day(connection, day.time(0), stop)) return;
    transaction.commit();
  }
}

}  // namespace edgelink
