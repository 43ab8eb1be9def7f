#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/link_key.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// A link as Redis holds it.
struct EncodedRecord {
  std::string domain;
  std::string code;
  std::string value;

  LinkKey key() const { return {domain, code}; }
};

// Of those links that exist.
std::vector<EncodedRecord> read_records(Database& database, std::span<const LinkKey> keys);

struct ChangedRecords {
  std::vector<EncodedRecord> records;
  std::size_t changes = 0;    // that were read; not each names a link
  std::int64_t last_seq = 0;  // of those
};

// The links named by the next `limit` changes after `seq`, as they are now.
ChangedRecords read_changed_records(Database& database, std::int64_t seq, std::size_t limit);

// The same for the next `limit` disables up to `through`, but only the links that are erased.
ChangedRecords read_erased_records(Database& database, std::int64_t seq, std::int64_t through,
                                   std::size_t limit);

// In the format of common/domain_list.hpp.
std::string read_domain_list(Database& database);

}  // namespace edgelink
