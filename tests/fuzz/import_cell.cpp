#include <string>

#include "create-service/base/files/input_stream.hpp"
#include "create-service/base/files/progress.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "tools/import/text/cells.hpp"
#include "tools/import/text/dates.hpp"

using namespace edgelink;
using test::require;

namespace {

std::optional<Time> date_in(std::string_view cell, DateOrder order) {
  Warnings warnings;
  try {
    return DateReader(order, "", warnings).read(cell, 1);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view cell = test::as_text(data, size);
  if (const auto time = date_in(cell, DateOrder::kUnknown)) {
    require(date_in(format_rfc3339(*time), DateOrder::kUnknown) == time, "a date survives export");
    require(time == date_in(cell, DateOrder::kDayFirst) ||
                time == date_in(cell, DateOrder::kMonthFirst),
            "an order that was worked out is one of the two");
    require(parse_rfc3339(cell).value_or(*time) == *time, "import and the API agree on a date");
  }
  if (const auto count = parse_count(cell)) {
    require(*count >= 0 && parse_count(std::to_string(*count)) == count &&
                parse_count(with_thousands(static_cast<std::uint64_t>(*count))) == count,
            "a count reads the same with or without marks between thousands");
  }
  require(tidy_text(tidy_text(cell)) == tidy_text(cell), "tidying twice changes nothing");
  parse_list(cell, ",");
  return 0;
}
