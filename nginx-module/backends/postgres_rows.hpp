#pragma once

#include <libpq-fe.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

namespace edgelink {

using PostgresResult = std::unique_ptr<PGresult, decltype(&PQclear)>;

// A result in binary form. Every statement of the edge returns at least one row, and begins with
// the same four columns.
class PostgresRows {
 public:
  static constexpr int kFirstOwnColumn = 4;

  explicit PostgresRows(const PGresult* result) noexcept : result_(result) {}

  int count() const noexcept { return PQntuples(result_); }
  std::int64_t database_id() const noexcept { return number(0, 0).value_or(0); }
  std::int64_t head_seq() const noexcept { return number(0, 1).value_or(0); }
  bool from_primary() const noexcept { return number(0, 2) == 1; }
  std::int64_t timeline() const noexcept { return number(0, 3).value_or(0); }

  std::string_view text(int row, int column) const noexcept {
    return {PQgetvalue(result_, row, column),
            static_cast<std::size_t>(PQgetlength(result_, row, column))};
  }

  // Any integer type, or a boolean.
  std::optional<std::int64_t> number(int row, int column) const noexcept {
    const std::string_view bytes = text(row, column);
    if (bytes.empty()) return std::nullopt;
    std::uint64_t value = (bytes[0] & 0x80) != 0 ? ~std::uint64_t{0} : 0;
    for (const char byte : bytes) {
      value = value << 8 | static_cast<unsigned char>(byte);
    }
    return static_cast<std::int64_t>(value);
  }

 private:
  const PGresult* result_;
};

}  // namespace edgelink
