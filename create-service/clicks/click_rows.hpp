#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "common/click_batch.hpp"
#include "create-service/postgres/sql_value.hpp"

namespace edgelink {

// The rows of one link, the earliest first.
using LinkRows = std::span<const ClickRow>;

// Sorts the rows in the indexes' own order, so that neighbouring lookups share pages, and returns
// each link's.
inline std::vector<LinkRows> group_by_link(std::span<ClickRow> rows) {
  std::ranges::sort(rows, {}, [](const ClickRow& row) {
    return std::tie(row.key.domain, row.key.code, row.minute);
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

// Rows as the journal and the outbox store them: encoded, in at most 64 KiB.
struct ClickChunk {
  Bytes bytes() const { return {rows}; }

  int bucket = 0;
  std::int64_t clicks = 0;  // bots included
  std::string rows;
};

// A chunk has the rows of one bucket, so add them bucket after bucket.
inline void add_to_chunks(std::vector<ClickChunk>& chunks, LinkRows rows, int bucket = 0) {
  constexpr std::size_t kFullBytes = 63 * 1024;  // leaves room for a row of the largest size
  for (const ClickRow& row : rows) {
    if (chunks.empty() || chunks.back().bucket != bucket ||
        chunks.back().rows.size() >= kFullBytes) {
      chunks.push_back({bucket});
    }
    chunks.back().clicks += row.count;
    append_click_row(chunks.back().rows, row);
  }
}

// Decoded rows, and the bytes that they point into.
struct DecodedClicks {
  void add(std::string chunk) { decode_click_rows(chunks.emplace_back(std::move(chunk)), rows); }

  std::deque<std::string> chunks;
  std::vector<ClickRow> rows;
};

}  // namespace edgelink
