#include "create-service/clicks/aggregator.hpp"

#include <algorithm>
#include <cstdint>
#include <stop_token>
#include <string>
#include <vector>

#include "create-service/base/stop.hpp"
#include "create-service/clicks/click_intake.hpp"
#include "create-service/clicks/click_losses.hpp"
#include "create-service/clicks/click_metrics.hpp"

namespace edgelink {
namespace {

// How soon an instance notices that another has queued a round.
constexpr Duration kLookForWork{200};

class Aggregator {
 public:
  Aggregator(Database& database, Redis& redis, Duration interval, ClickCounting counting)
      : database_(database), redis_(redis), interval_(interval), counting_(counting) {}

  // The queue is counted first, so that a Redis that is down does not hold it up.
  void operator()(const std::stop_token& stop) {
    publish_lag();
    const bool has_counted = count_queue();
    const bool has_more = take_in_clicks(database_, redis_, interval_);
    if (!has_counted && !has_more) pause_for(std::min(interval_, kLookForWork), stop);
  }

 private:
  bool count_queue() {
    const Result state = database_.query(R"(
        SELECT counted_through_ms, (SELECT clicks FROM click_losses WHERE place = $1),
               ARRAY(SELECT shard FROM click_queue GROUP BY shard ORDER BY min(id))
        FROM click_coverage)",
                                         {kLostInRedis});
    if (state[0].integer(0) > 0) counted_through_ms_ = state[0].integer(0);
    publish_lag();
    clicks_lost.set_total({kLostInRedis}, state[0].integer(1));

    std::vector<int> shards;
    for (const std::string& shard : state[0].text_list(2)) {
      shards.push_back(std::stoi(shard));
    }
    const auto added = shards.empty() ? std::nullopt : counting_.count_queued(database_, shards);
    if (!added) return false;
    clicks_counted.add({"click"}, added->clicks);
    clicks_counted.add({"bot"}, added->bots);
    clicks_counted.add({"unknown_link"}, added->for_unknown_links);
    return true;
  }

  void publish_lag() const {
    const std::int64_t lag_ms = unix_ms(current_time()) - counted_through_ms_;
    click_lag.set(static_cast<double>(std::max<std::int64_t>(lag_ms, 0)) / 1000);
  }

  Database& database_;
  Redis& redis_;
  Duration interval_;
  ClickCounting counting_;
  // As this instance last saw it, so that the lag goes on growing while PostgreSQL is down.
  std::int64_t counted_through_ms_ = unix_ms(current_time());
};

}  // namespace

Job click_aggregator_job(Database& database, Redis& redis, Duration interval,
                         ClickCounting counting) {
  return {.name = "click_aggregator",
          .interval = Duration(1),
          .run = Aggregator(database, redis, interval, counting)};
}

}  // namespace edgelink
