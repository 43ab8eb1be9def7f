#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tools/import/batch.hpp"
#include "tools/import/dates/date_reader.hpp"
#include "tools/import/formats/format.hpp"
#include "tools/import/text/warnings.hpp"

namespace edgelink {

// Reads the values of one row that do not decide where a link leads, or whether it is live. A bad
// one costs only itself, with a warning.
class RowDetails {
 public:
  RowDetails(const SourceRow& row, ImportedLink& imported, Warnings& warnings)
      : row_(row), imported_(imported), warnings_(warnings) {}

  void read(Format format, DateReader& dates);

 private:
  void warn(Field field, std::string_view cause, std::string_view outcome);
  void leave_out(Field field, std::string_view cause);
  std::optional<std::string> text(Field field);
  std::optional<std::int64_t> count(Field field);
  void read_dates(DateReader& dates);
  void read_owner();
  void read_tags(Format format);
  void read_query_handling();

  const SourceRow& row_;
  ImportedLink& imported_;
  Warnings& warnings_;
};

inline constexpr std::string_view kNotADate = "is not a date such as 2024-01-31T17:20:00+01:00";

}  // namespace edgelink
