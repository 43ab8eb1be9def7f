#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>
#include <vector>

#include "common/click_batch.hpp"
#include "create-service/base/time.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// Where clicks were lost: the keys of click_losses.
inline constexpr std::string_view kLostInRedis = "redis";
inline constexpr std::string_view kLostToKafka = "kafka";

void record_click_loss(Connection& connection, std::string_view place, std::int64_t clicks);

// A batch's id is kept for a day, and each worker's place in its batches for this long.
inline constexpr std::chrono::days kWritersKept{9};

// An edge that was cut off sends batches for up to a week, whose ids would have been forgotten. Its
// worker's place still shows whether one is new.
bool is_new_late_batch(Connection& connection, const ClickBatchId& id,
                       std::int64_t ids_pruned_before_ms);

struct ArrivedBatch {
  ClickBatchId id;
  std::int64_t clicks = 0;
  std::int64_t clicks_before = 0;  // in its worker's earlier batches
};

// How many clicks a worker says it has put in the stream.
struct WriterTotal {
  std::int64_t writer = 0;
  std::int64_t clicks = 0;
};

struct StreamLoss {
  std::int64_t batches = 0;
  std::int64_t clicks = 0;
};

// Redis may evict, trim or forget entries without a word. A worker's entries are in order, though,
// so each gap in them is a loss, which this records. `batches` are in the stream's order. Give
// `totals` only if they were read before the stream, and it was read to its end. The caller holds
// the lock on click_progress.
StreamLoss account_for_batches(Connection& connection, const std::vector<ArrivedBatch>& batches,
                               const std::vector<WriterTotal>& totals);

}  // namespace edgelink
