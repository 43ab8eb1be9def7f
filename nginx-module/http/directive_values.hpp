#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Readers of directives' arguments. Each throws std::invalid_argument, saying what it expected.
namespace edgelink {

[[noreturn]] void refuse_value(std::string_view value, std::string_view expected);

// The bounds are in NGINX's notation too, so that a refusal can quote them.
std::int64_t read_seconds(std::string_view value, std::string_view most);
std::int64_t read_milliseconds(std::string_view value, std::string_view least,
                               std::string_view most);
std::int64_t read_size(std::string_view value, std::string_view least, std::string_view most);
std::int64_t read_count(std::string_view value, std::int64_t most);
bool read_switch(std::string_view value);

// Up to `most_bytes` of letters, digits and `punctuation`.
std::string read_name(std::string_view value, std::string_view punctuation, std::size_t most_bytes);

// The value in "name=value", if `argument` is that.
std::optional<std::string_view> option_value(std::string_view argument, std::string_view name);

}  // namespace edgelink
