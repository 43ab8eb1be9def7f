#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "create-service/links/link_policy.hpp"
#include "tools/import/row_checker.hpp"

namespace edgelink {

struct ReadChoices {
  std::string encoding;
  FormatChoices format;
  RowChoices rows;
};

// From a file's bytes to batches of checked links, in bounded memory. Throws InputError.
class BatchReader {
 public:
  BatchReader(const LinkPolicy& policy, const Domains& domains, ByteSource& source,
              const ReadChoices& choices);

  // False, with an empty batch, at the end.
  bool next(Batch& batch);

  Format format() const { return opened_.format; }
  std::uint64_t rows_read() const { return rows_read_; }
  Warnings& warnings() { return warnings_; }

 private:
  Warnings warnings_;
  TextLines lines_;
  OpenedRows opened_;
  RowChecker checker_;
  std::vector<SourceRow> rows_;
  std::uint64_t rows_read_ = 0;
};

}  // namespace edgelink
