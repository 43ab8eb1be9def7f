#include "create-service/postgres/sql_value.hpp"

#include <fmt/format.h>
#include <libpq-fe.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "common/text.hpp"
#include "create-service/base/problem.hpp"

namespace edgelink {
namespace {

template <typename T>
T column_value(const std::optional<T>& value, const char* type) {
  if (!value) throw std::logic_error(std::string("a column does not hold ") + type);
  return *value;
}

// Removes the first item, and the comma after it, from the inside of an array's braces.
std::string take_array_item(std::string_view& items) {
  if (!items.starts_with('"')) return std::string(take_until(items, ','));
  std::string item;
  std::size_t i = 1;
  for (; items.at(i) != '"'; ++i) {
    item += items.at(items[i] == '\\' ? ++i : i);
  }
  items.remove_prefix(i);
  take_until(items, ',');
  return item;
}

}  // namespace

Param::Param(std::string_view text) : text_(text) {
  // libpq would cut the value short there.
  if (text.find('\0') != std::string_view::npos) {
    throw Problem(400, "text must not contain a NUL character");
  }
}

Param::Param(double number) : text_(fmt::to_string(number)) {}

Param::Param(Bytes bytes) : text_("\\x" + to_hex(bytes.bytes)) {}

Param::Param(Time time) : text_(format_rfc3339(time)) {}

Param::Param(Duration duration) : text_(std::to_string(duration.count()) + " milliseconds") {}

void Param::append_item(const Param& item) {
  std::string& array = *text_;
  array.pop_back();
  if (array.size() > 1) array += ',';
  if (!item.text_) {
    array += "NULL}";
    return;
  }
  array += '"';
  for (auto next = item.text_->begin(), end = item.text_->end(); next != end;) {
    const auto special = std::find_if(next, end, [](char c) { return c == '"' || c == '\\'; });
    array.append(&*next, static_cast<std::size_t>(special - next));
    if (special == end) break;
    array.append({'\\', *special});
    next = special + 1;
  }
  array += "\"}";
}

int Row::position(Column column) const {
  const int index = column.name == nullptr ? column.index : PQfnumber(result_, column.name);
  if (index < 0 || index >= PQnfields(result_)) {
    throw std::logic_error("a result has no column " +
                           (column.name == nullptr ? std::to_string(index) : column.name));
  }
  return index;
}

bool Row::is_null(Column column) const {
  return PQgetisnull(result_, index_, position(column)) != 0;
}

std::string_view Row::text(Column column) const {
  const int at = position(column);
  return {PQgetvalue(result_, index_, at),
          static_cast<std::size_t>(PQgetlength(result_, index_, at))};
}

std::int64_t Row::integer(Column column) const {
  return column_value(parse_number<std::int64_t>(text(column)), "an integer");
}

double Row::real(Column column) const {
  return std::stod(column_value(optional_text(column), "a number"));
}

bool Row::boolean(Column column) const {
  return column_value(optional_text(column), "a boolean") == "t";
}

Time Row::time(Column column) const {
  // PostgreSQL writes "2030-01-31 11:00:00.5+00", with no offset for a plain timestamp.
  std::string_view written = text(column);
  if (written.ends_with("+00")) written.remove_suffix(3);
  std::string rfc3339(take_until(written, ' '));
  rfc3339.append("T").append(written.empty() ? "00:00:00" : written).append("Z");
  return column_value(parse_rfc3339(rfc3339), "a time");
}

std::string Row::bytes(Column column) const {
  std::size_t size = 0;
  const std::unique_ptr<unsigned char, decltype(&PQfreemem)> bytes(
      PQunescapeBytea(
          reinterpret_cast<const unsigned char*>(PQgetvalue(result_, index_, position(column))),
          &size),
      PQfreemem);
  if (!bytes) throw std::bad_alloc();
  return {reinterpret_cast<const char*>(bytes.get()), size};
}

std::vector<std::string> Row::text_list(Column column) const {
  std::string_view items = text(column);
  std::vector<std::string> list;
  if (!items.empty()) items = items.substr(1, items.size() - 2);
  while (!items.empty()) {
    list.push_back(take_array_item(items));
  }
  return list;
}

std::optional<std::string> Row::optional_text(Column column) const {
  return is_null(column) ? std::nullopt : std::optional<std::string>(text(column));
}

std::optional<std::int64_t> Row::optional_integer(Column column) const {
  return is_null(column) ? std::nullopt : std::optional(integer(column));
}

std::optional<Time> Row::optional_time(Column column) const {
  return is_null(column) ? std::nullopt : std::optional(time(column));
}

Result::Result(pg_result* result) : result_(result, PQclear) {}

std::size_t Result::size() const {
  return static_cast<std::size_t>(PQntuples(result_.get()));
}

Row Result::operator[](std::size_t index) const {
  if (index >= size()) throw std::out_of_range("a result has no row " + std::to_string(index));
  return {result_.get(), static_cast<int>(index)};
}

std::int64_t Result::affected() const {
  return parse_number<std::int64_t>(PQcmdTuples(result_.get())).value_or(0);
}

}  // namespace edgelink
