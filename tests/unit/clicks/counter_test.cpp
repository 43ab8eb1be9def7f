#include <gtest/gtest.h>

#include <map>
#include <optional>
#include <random>

#include "nginx-module/clicks/click_counter.hpp"

namespace edgelink {
namespace {

constexpr std::int64_t kStart = 1'800'000'000'000;
constexpr std::int64_t kWeekMs = 7 * 24 * 3600 * 1000;

// Keeps the first copy of each batch, as the aggregator does.
class FakeClickRedis : public ClickTransport {
 public:
  enum class Mode { kUp, kDown, kLosesReplies, kDelaysReplies, kThrows };

  void send(std::span<const std::string_view> command, std::function<void(Reply)> done) override {
    EXPECT_FALSE(delayed) << "two commands in flight";
    if (mode == Mode::kThrows) throw std::bad_alloc();
    if (command[0] == "MEMORY") {
      ++measurements;
      return done(stream_bytes);
    }
    if (command[0] == "XLEN") return done(stream_entries);
    ++commands;
    if (mode != Mode::kDown && command[0] == "XADD") {
      batches.emplace(decode_click_batch(command.back()).id, command.back());
      clicks_before = command.end()[-3];
    } else if (mode != Mode::kDown) {
      total = command[3];
      report = command.back();
    }
    if (mode == Mode::kDelaysReplies) {
      delayed = std::move(done);
    } else {
      done(mode == Mode::kUp ? Reply(0) : std::nullopt);
    }
  }

  void reply(bool accepted) { std::exchange(delayed, nullptr)(accepted ? Reply(0) : std::nullopt); }

  std::uint64_t clicks(std::optional<Device> device = {}) const {
    std::uint64_t sum = 0;
    for (const auto& [id, bytes] : batches) {
      for (const ClickRow& row : decode_click_batch(bytes).rows) {
        if (!device || row.device == device) sum += row.count;
      }
    }
    return sum;
  }

  Mode mode = Mode::kUp;
  int commands = 0;
  int measurements = 0;
  Reply stream_bytes = 0;
  Reply stream_entries;
  std::string clicks_before;
  std::string total;
  std::map<ClickBatchId, std::string> batches;
  std::string report;
  std::function<void(Reply)> delayed;
};

class Counting : public testing::Test {
 protected:
  using Mode = FakeClickRedis::Mode;
  static constexpr std::size_t kHeldBytes = 10'000;

  void click(int times = 1) {
    for (int i = 0; i < times; ++i) {
      counter.count({"", "promo"}, {"iPhone", "https://t.co/x", "de"}, now);
    }
  }
  void tick(std::int64_t ms = 1000) {
    for (; ms > 0; ms -= 1000) {
      counter.flush(now += 1000);
    }
  }

  FakeClickRedis redis;
  ClickCounter counter{{.max_held_bytes = kHeldBytes}, redis};
  std::int64_t now = kStart;
};

TEST_F(Counting, SendsSumsOnlyWhenFlushed) {
  click(3);
  counter.count({"", "promo"}, {"Googlebot", "https://t.co/", "US"}, now);
  EXPECT_EQ(redis.commands, 0);
  EXPECT_TRUE(counter.pending());
  tick();
  ASSERT_EQ(redis.batches.size(), 1U);
  constexpr std::uint32_t kMinute = kStart / 60'000;
  EXPECT_EQ(decode_click_batch(redis.batches.begin()->second).rows,
            (std::vector<ClickRow>{{{"", "promo"}, kMinute, Device::kMobile, {'D', 'E'}, "t.co", 3},
                                   {{"", "promo"}, kMinute, Device::kBot}}));
  EXPECT_FALSE(counter.pending());
}

TEST_F(Counting, ReportsProgressOnlyOnceTheClicksAreIn) {
  tick();
  EXPECT_EQ(redis.report, std::to_string(kStart + 1000));
  EXPECT_TRUE(redis.batches.empty());

  redis.mode = Mode::kDelaysReplies;
  click();
  tick();
  click();
  tick();
  EXPECT_EQ(redis.report, std::to_string(kStart + 1000));
  redis.mode = Mode::kUp;
  redis.reply(true);
  EXPECT_EQ(redis.clicks(), 1U);
  EXPECT_EQ(redis.report, std::to_string(kStart + 2000));
}

TEST_F(Counting, HoldsItsBatchesWhileTheStreamIsFullAndSeldomAsks) {
  redis.stream_bytes = 256 << 20;
  click(3);
  tick(30'000);
  EXPECT_EQ(redis.commands, 0);
  EXPECT_EQ(redis.measurements, 3);
  redis.stream_bytes = 255 << 20;
  for (int i = 0; i < 20; ++i) {
    click();
    tick();
  }
  EXPECT_EQ(redis.clicks(), 23U);
  EXPECT_EQ(redis.measurements, 4);
}

TEST_F(Counting, BoundsTheStreamByItsLengthIfItMayNotMeasureItAndElseSends) {
  redis.stream_bytes = std::nullopt;
  redis.stream_entries = 100'000'000;
  click();
  tick();
  EXPECT_EQ(redis.clicks(), 0U);
  redis.stream_entries = std::nullopt;
  tick(10'000);
  EXPECT_EQ(redis.clicks(), 1U);
}

TEST_F(Counting, KeepsARunningTotalThatLeavesOutWhatItDropped) {
  click(3);
  tick();
  redis.mode = Mode::kDown;
  click(100);
  tick(kWeekMs + 2000);
  redis.mode = Mode::kUp;
  click(2);
  tick();
  EXPECT_EQ(counter.take_losses().dropped, 100U);
  EXPECT_EQ(redis.clicks_before, "3");
  EXPECT_EQ(redis.total, "5 " + std::to_string(now));
}

TEST_F(Counting, DropsNothingBecauseTheClockJumped) {
  redis.mode = Mode::kDown;
  click(5);
  tick();
  now += 100 * kWeekMs;
  tick();
  redis.mode = Mode::kUp;
  tick();
  EXPECT_EQ(redis.clicks(), 5U);
}

TEST_F(Counting, RetriesOncePerFlushUnderTheSameId) {
  redis.mode = Mode::kLosesReplies;
  click(5);
  tick();
  tick();
  EXPECT_EQ(redis.commands, 2);
  redis.mode = Mode::kUp;
  tick();
  EXPECT_EQ(redis.clicks(), 5U);
  EXPECT_EQ(counter.take_losses().dropped, 0U);
}

TEST_F(Counting, DropsAndCountsWhatItHasHeldTooLong) {
  redis.mode = Mode::kDown;
  click(5);
  tick();
  click(2);
  tick(kWeekMs);
  EXPECT_EQ(counter.take_losses().dropped, 0U);
  tick();
  EXPECT_EQ(counter.take_losses().dropped, 5U);
  redis.mode = Mode::kUp;
  tick();
  EXPECT_EQ(redis.clicks(), 2U);
  EXPECT_EQ(counter.take_losses().dropped, 0U);
}

TEST_F(Counting, GivesUpTheBreakdownBeforeTheTotal) {
  redis.mode = Mode::kDown;
  for (int i = 0; i < 20'000; ++i) {
    counter.count({"", "promo"}, {"iPhone", "https://h" + std::to_string(i) + ".example/"}, now);
  }
  counter.count({"", "promo"}, {"Googlebot"}, now);
  redis.mode = Mode::kUp;
  counter.finish(now);
  const ClickLosses losses = counter.take_losses();
  EXPECT_EQ(losses.dropped, 0U);
  EXPECT_EQ(losses.without_breakdown, 20'001U);
  EXPECT_EQ(redis.clicks(Device::kUnknown), 20'000U);
  EXPECT_EQ(redis.clicks(Device::kBot), 1U);
}

TEST_F(Counting, DropsTheOldestWhenEvenTotalsDoNotFit) {
  redis.mode = Mode::kDown;
  for (int batch = 0; batch < 5; ++batch) {
    for (int i = 0; i < 200; ++i) {
      counter.count({"", std::to_string(1000 + i)}, {}, now);
    }
    tick(10'000);
  }
  redis.mode = Mode::kUp;
  tick();
  EXPECT_EQ(counter.take_losses().dropped, 600U);
  EXPECT_EQ(redis.clicks(), 400U);
  EXPECT_EQ(redis.batches.begin()->first.sequence, 4);
}

TEST_F(Counting, SaysThatItHasFinishedAfterItsLastBatch) {
  redis.mode = Mode::kDelaysReplies;
  tick();
  click(2);
  counter.finish(now);
  redis.reply(true);
  EXPECT_EQ(redis.clicks(), 2U);
  EXPECT_NE(redis.report, kWriterFinished);
  redis.reply(true);
  EXPECT_EQ(redis.report, kWriterFinished);
  EXPECT_TRUE(counter.pending());
  redis.reply(true);
  EXPECT_FALSE(counter.pending());
}

TEST_F(Counting, CountsWhatItAbandons) {
  redis.mode = Mode::kThrows;
  click(2);
  tick();
  click(3);
  counter.finish(now);
  counter.abandon();
  EXPECT_EQ(counter.take_losses().dropped, 5U);
  EXPECT_FALSE(counter.pending());
}

TEST_F(Counting, SendsWhatItAbandonsWithoutWaitingForReplies) {
  redis.mode = Mode::kLosesReplies;
  click(2);
  tick();
  click(3);
  counter.finish(now);
  counter.abandon();
  EXPECT_EQ(redis.clicks(), 5U);
  EXPECT_EQ(redis.report, kWriterFinished);
}

TEST_F(Counting, TwoWorkersNeverShareAnId) {
  ClickCounter other({}, redis);
  other.count({"", "promo"}, {}, now);
  click();
  tick();
  other.flush(now);
  EXPECT_EQ(redis.clicks(), 2U);
}

TEST_F(Counting, AccountsForEveryClickWhateverRedisDoes) {
  std::mt19937 random(7);
  std::uint64_t sent = 0;
  for (int step = 0; step < 300; ++step) {
    redis.mode = static_cast<Mode>(random() % 5);
    if (redis.delayed && random() % 2 == 0) redis.reply(random() % 2 == 0);
    for (auto clicks = random() % 200; clicks > 0; --clicks, ++sent) {
      counter.count({"", std::to_string(random() % 500)}, {"iPhone", "https://t.co/"}, now);
    }
    tick(random() % 20 == 0 ? 300'000 : 1000);
  }
  redis.mode = Mode::kUp;
  if (redis.delayed) redis.reply(true);
  counter.finish(now);
  EXPECT_FALSE(counter.pending());
  EXPECT_LE(redis.clicks(), sent);
  EXPECT_GE(redis.clicks() + counter.take_losses().dropped, sent);
}

}  // namespace
}  // namespace edgelink
