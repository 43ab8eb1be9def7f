#include "create-service/clicks/click_rows.hpp"

#include <algorithm>

namespace edgelink {
namespace {

// Leaves room for one more row of the largest size.
constexpr std::size_t kFullChunkBytes = 63 * 1024;

}  // namespace

void EncodedClicks::add(const ClickRow& row, int bucket) {
  if (chunks.empty() || buckets.back() != bucket || chunks.back().size() >= kFullChunkBytes) {
    buckets.push_back(bucket);
    clicks.push_back(0);
    chunks.emplace_back();
  }
  clicks.back() += row.count;
  append_click_row(chunks.back(), row);
}

std::vector<Bytes> EncodedClicks::bytes() const {
  std::vector<Bytes> all(chunks.size());
  std::ranges::transform(chunks, all.begin(),
                         [](const std::string& chunk) { return Bytes{chunk}; });
  return all;
}

std::vector<LinkRows> group_by_link(std::span<ClickRow> rows) {
  std::ranges::sort(rows, [](const ClickRow& a, const ClickRow& b) {
    if (a.key.domain != b.key.domain) return a.key.domain < b.key.domain;
    const int order = a.key.code.compare(b.key.code);
    return order != 0 ? order < 0 : a.minute < b.minute;
  });
  std::vector<LinkRows> links;
  while (!rows.empty()) {
    const auto end =
        std::ranges::find_if(rows, [&](const ClickRow& row) { return row.key != rows[0].key; });
    links.emplace_back(rows.begin(), end);
    rows = {end, rows.end()};
  }
  return links;
}

}  // namespace edgelink
