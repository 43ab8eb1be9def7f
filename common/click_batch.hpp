#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/click_visit.hpp"
#include "common/link_key.hpp"

namespace edgelink {

inline constexpr std::size_t kMaxClickBatchBytes = 256 * 1024;
// The fields of an entry in the click stream. The second is the sum of the clicks in the writer's
// earlier entries. From it the service sees how many went missing.
inline constexpr std::string_view kClickBatchField = "batch";
inline constexpr std::string_view kClicksBeforeField = "clicks_before";

// A Redis hash with a field for each worker, which a dead worker's replacement takes over. Its
// value is the Unix time, in milliseconds, before which all of that worker's clicks are in the
// stream, or kWriterFinished once it has sent its last.
inline constexpr std::string_view kClickWritersKey = "edgelink:click-writers";
inline constexpr std::string_view kWriterFinished = "finished";
// The same hash has a field "total:<writer>", with "<clicks in all its entries> <Unix time in ms>".
// Without it, the loss of a writer's last entries would go unseen.
inline constexpr std::string_view kWriterTotalPrefix = "total:";

// The same in every copy of a batch, and different in every other batch.
struct ClickBatchId {
  std::int64_t sealed_ms = 0;  // Unix time
  std::int64_t writer = 0;     // random, for one worker's lifetime
  std::int64_t sequence = 0;

  auto operator<=>(const ClickBatchId&) const = default;
};

// Some clicks that are alike. It owns no bytes.
struct ClickRow {
  LinkKey key;
  std::uint32_t minute = 0;  // since the Unix epoch
  Device device = Device::kUnknown;
  Country country{};
  std::string_view referrer;  // from referrer_host()
  std::uint32_t count = 1;

  bool operator==(const ClickRow&) const = default;

  // Only the link, the minute and whether it was a bot.
  ClickRow without_breakdown() const {
    return {.key = key,
            .minute = minute,
            .device = device == Device::kBot ? Device::kBot : Device::kUnknown,
            .count = count};
  }
};

// One visit as a row, whose referrer points into `buffer`. Bots have no breakdown.
inline ClickRow click_row(LinkKey key, const Visit& visit, std::int64_t time_ms,
                          AgentClassifier& agents, ReferrerBuffer& buffer) noexcept {
  ClickRow row{.key = key,
               .minute = static_cast<std::uint32_t>(time_ms / 60'000),
               .device = visit.is_prefetch ? Device::kBot : agents.classify(visit.user_agent)};
  if (row.device == Device::kBot) return row;
  if (!visit.country.empty()) row.country = parse_country(visit.country);
  if (!visit.referer.empty()) row.referrer = referrer_host(visit.referer, buffer);
  return row;
}

struct ClickBatch {
  ClickBatchId id;
  std::vector<ClickRow> rows;
};

// The rows point into `bytes`. Throws std::invalid_argument, saying what is wrong with the batch.
ClickBatch decode_click_batch(std::string_view bytes);

// The rows of a batch alone, as the service stores them. Decoding is as above.
void append_click_row(std::string& bytes, const ClickRow& row);
void decode_click_rows(std::string_view bytes, std::vector<ClickRow>& rows);

// Sums rows in fixed memory. They are kept in their encoded form, so sealing is one copy.
class ClickBatchBuilder {
 public:
  explicit ClickBatchBuilder(std::uint64_t hash_seed = 0);

  // False, with nothing added, if the batch is full. The row's key must be a valid one.
  bool add(const ClickRow& row) noexcept;

  // The sum of the rows' counts, bots included.
  std::uint64_t clicks() const noexcept { return clicks_; }

  std::string encode(const ClickBatchId& id);
  void clear() noexcept;

 private:
  struct NewRow {
    std::string_view bytes;
    std::uint64_t hash;
  };

  void sum_new_rows() noexcept;
  void sum_row(const NewRow& row) noexcept;

  std::uint64_t hash_seed_;
  std::uint64_t clicks_ = 0;
  // `rows_` holds distinct rows up to `summed_`, then new ones, as they came, up to `used_`.
  std::size_t summed_ = 0;
  std::size_t used_ = 0;
  std::size_t new_rows_ = 0;
  std::vector<char> rows_;
  std::vector<std::uint32_t> slots_;  // some bits of a row's hash above its offset; 0 is free
};

}  // namespace edgelink
