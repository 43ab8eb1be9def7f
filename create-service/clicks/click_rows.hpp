#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "common/click_batch.hpp"
#include "create-service/postgres/sql_value.hpp"

namespace edgelink {

// Rows as the journal and the outbox store them: encoded, in chunks of at most 64 KiB.
struct EncodedClicks {
  // A chunk has the rows of one bucket, which must be added one after another.
  void add(const ClickRow& row, int bucket = 0);

  std::vector<Bytes> bytes() const;

  std::vector<int> buckets;
  std::vector<std::int64_t> clicks;  // bots included
  std::vector<std::string> chunks;
};

// Decoded rows, and the bytes that they point into.
struct DecodedClicks {
  void add(std::string chunk) { decode_click_rows(chunks.emplace_back(std::move(chunk)), rows); }

  std::deque<std::string> chunks;
  std::vector<ClickRow> rows;
};

// The rows of one link, the earliest first.
using LinkRows = std::span<const ClickRow>;

// Sorts the rows in the indexes' own order, so that neighbouring lookups share pages, and returns
// each link's.
std::vector<LinkRows> group_by_link(std::span<ClickRow> rows);

}  // namespace edgelink
