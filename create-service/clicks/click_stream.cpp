#include "create-service/clicks/click_stream.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "common/click_batch.hpp"
#include "common/redis_keys.hpp"
#include "common/text.hpp"

namespace edgelink {
namespace {

// Redis pages by entries, whatever their size. Pages grow while the entries are small, so that a
// distant Redis costs few round trips.
constexpr std::size_t kShortestStreamPage = 50;
constexpr std::size_t kLongestStreamPage = 200;
constexpr std::size_t kMaxHeadEntries = 20'000;
constexpr std::size_t kMaxHeadBytes = 8 << 20;
constexpr std::chrono::seconds kMaxHeadTime{2};
constexpr Redis::Timeout kStreamTimeout{10'000};

StreamEntry stream_entry(RedisReply& reply) {
  StreamEntry entry{.id = reply.elements.at(0).text};
  std::vector<RedisReply>& fields = reply.elements.at(1).elements;
  for (std::size_t i = 0; i + 1 < fields.size(); i += 2) {
    std::string& value = fields[i + 1].text;
    if (fields[i].text == kClicksBeforeField) {
      entry.clicks_before = parse_number<std::int64_t>(value).value_or(0);
    }
    if (fields[i].text == kClickBatchField) entry.batch = std::move(value);
  }
  return entry;
}

}  // namespace

StreamHead::StreamHead(Redis& redis) {
  const auto deadline = std::chrono::steady_clock::now() + kMaxHeadTime;
  std::size_t bytes = 0;
  std::size_t page_entries = kShortestStreamPage;
  do {
    const std::string start = entries.empty() ? "-" : "(" + entries.back().id;
    RedisReply page = redis.run(
        {"XRANGE", std::string(kClickStreamKey), start, "+", "COUNT", std::to_string(page_entries)},
        kStreamTimeout);
    const std::size_t bytes_before = bytes;
    for (RedisReply& entry : page.elements) {
      bytes += entries.emplace_back(stream_entry(entry)).batch.size();
    }
    is_whole_stream = page.elements.size() < page_entries;
    page_entries =
        bytes - bytes_before < kMaxClickBatchBytes ? kLongestStreamPage : kShortestStreamPage;
  } while (!is_whole_stream && bytes < kMaxHeadBytes && entries.size() < kMaxHeadEntries &&
           std::chrono::steady_clock::now() < deadline);
}

void StreamHead::remove(Redis& redis) const {
  if (entries.empty()) return;
  RedisCommand command{"XDEL", std::string(kClickStreamKey)};
  for (const StreamEntry& entry : entries) {
    command.push_back(entry.id);
  }
  redis.run(command, kStreamTimeout);
}

}  // namespace edgelink
