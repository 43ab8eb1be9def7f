#pragma once

#include <initializer_list>
#include <vector>

#include "create-service/base/json_fwd.hpp"
#include "create-service/base/time.hpp"

namespace edgelink {

// Reads an object strictly: an unknown field or a wrong type is a 400 Problem that names the field.
// A null counts as absent. It refers to `object`, which must outlive it:
//   const Json body = parse_json(request.body);
//   const JsonFields fields(body, {"url", "alias"});
class JsonFields {
 public:
  JsonFields(const Json& object, std::initializer_list<std::string_view> known);
  JsonFields(Json&&, std::initializer_list<std::string_view>) = delete;

  std::string required_text(std::string_view name) const;
  std::optional<std::string> text(std::string_view name) const;
  std::optional<std::int64_t> integer(std::string_view name, std::int64_t min,
                                      std::int64_t max) const;
  std::optional<std::int64_t> integer(std::string_view name) const;
  std::optional<bool> boolean(std::string_view name) const;
  std::optional<Time> time(std::string_view name) const;
  std::optional<std::vector<std::string>> text_list(std::string_view name) const;
  const Json& required_array(std::string_view name) const;

  // Whether the object has it, even as null.
  bool has(std::string_view name) const;

  // Null if it is absent.
  const Json& json(std::string_view name) const;

 private:
  const Json& object_;
};

// The value of a field or a query parameter, or a 400 Problem that says what it must be.
std::int64_t integer_field(std::string_view name, std::optional<std::int64_t> number,
                           std::int64_t min, std::int64_t max);
Time time_field(std::string_view name, std::string_view text);

}  // namespace edgelink
