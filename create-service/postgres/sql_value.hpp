#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/base/time.hpp"

struct pg_result;

namespace edgelink {

// Marks a parameter as bytea.
struct Bytes {
  std::string_view bytes;
};

// A statement's parameter, in PostgreSQL's text form. The server infers its type, so cast arrays in
// the SQL: unnest($1::text[]). Text with a NUL is a 400 Problem.
class Param {
 public:
  Param(std::nullopt_t) {}
  Param(std::string_view text);
  Param(const std::string& text) : Param(std::string_view(text)) {}
  Param(const char* text) : Param(std::string_view(text)) {}
  template <std::integral T>
  Param(T number) : text_(std::to_string(number)) {}  // a bool too: PostgreSQL reads 1 and 0
  Param(double number);
  Param(Bytes bytes);
  Param(Time time);          // timestamptz
  Param(Duration duration);  // interval
  template <typename T>
  Param(const std::optional<T>& value) : Param(value ? Param(*value) : Param(std::nullopt)) {}

  // A one-dimensional array of any of these. An item that is itself a vector goes in as the text of
  // its array, for the SQL to cast.
  template <typename T>
  Param(const std::vector<T>& items) : text_("{}") {
    for (const T& item : items) {
      append_item(Param(item));
    }
  }

  // Empty for NULL.
  const std::optional<std::string>& text() const { return text_; }

 private:
  void append_item(const Param& item);

  std::optional<std::string> text_;
};

using Params = std::vector<Param>;

// One field of every item, as an array parameter: array_of(links, &Link::code).
template <typename Items, typename Field>
Param array_of(const Items& items, Field field) {
  std::vector<Param> values;
  values.reserve(items.size());
  for (const auto& item : items) {
    values.emplace_back(std::invoke(field, item));
  }
  return values;
}

// A column, by position from 0 or by name.
struct Column {
  Column(int index) : index(index) {}
  Column(const char* name) : name(name) {}

  int index = -1;
  const char* name = nullptr;
};

// Valid while its Result lives. NULL reads as "" from text() and as no items from text_list(); the
// other plain getters throw std::logic_error for it.
class Row {
 public:
  Row(const pg_result* result, int index) : result_(result), index_(index) {}

  bool is_null(Column column) const;
  std::string_view text(Column column) const;
  std::int64_t integer(Column column) const;
  double real(Column column) const;
  bool boolean(Column column) const;
  Time time(Column column) const;

  std::string bytes(Column column) const;
  std::vector<std::string> text_list(Column column) const;

  std::optional<std::string> optional_text(Column column) const;
  std::optional<std::int64_t> optional_integer(Column column) const;
  std::optional<Time> optional_time(Column column) const;

  // A row is its own iterator.
  Row operator*() const { return *this; }
  void operator++() { ++index_; }
  bool operator==(const Row&) const = default;

 private:
  int position(Column column) const;

  const pg_result* result_;
  int index_;
};

class Result {
 public:
  explicit Result(pg_result* result);

  std::size_t size() const;
  bool empty() const { return size() == 0; }
  Row operator[](std::size_t index) const;  // throws std::out_of_range
  Row begin() const { return {result_.get(), 0}; }
  Row end() const { return {result_.get(), static_cast<int>(size())}; }

  // How many rows the statement inserted, updated, deleted or copied.
  std::int64_t affected() const;

  const pg_result* native() const { return result_.get(); }

 private:
  std::shared_ptr<pg_result> result_;
};

}  // namespace edgelink
