#include <optional>

#include "create-service/base/files/csv_writer.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "tests/unit/import/read_text.hpp"

using namespace edgelink;
using test::require;

namespace {

std::optional<std::vector<std::string>> rows_in(std::string_view file, std::size_t piece) {
  try {
    const test::ReadText read = test::read_text(file, {}, {}, piece);
    std::uint64_t line = 1;
    for (const SourceRow& row : read.rows) {
      require(row.line >= line && row.line <= file.size(), "rows come in order, with real lines");
      line = row.line;
    }
    return read.summary();
  } catch (const InputError&) {
    return std::nullopt;
  }
}

// As an export writes a title, between two other rows.
void check_round_trip(std::string_view title) {
  std::string file;
  CsvWriter writer(file);
  writer.row({"code", "url", "title", "edgelink_export"});
  writer.cell("a").cell("https://example.com/").text_cell(title).cell("1").end_row();
  writer.row({"b", "https://example.com/", "", "1"});
  const test::ReadText read = test::read_text(file, {}, "utf-8");
  require(read.rows.size() == 2 && read.rows[0].fault.empty() &&
              read.rows[0][Field::kTitle] == title && read.rows[1][Field::kCode] == "b",
          "any text comes back from an export unchanged");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view file = test::as_text(data, size);
  require(rows_in(file, 4096) == rows_in(file, 1 + size / 7),
          "how the bytes arrive changes nothing");
  if (size < kMaxRowBytes / 4 && std::ranges::count(file, '\0') < 8) check_round_trip(file);
  return 0;
}
