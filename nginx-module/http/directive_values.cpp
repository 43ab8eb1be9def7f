#include "nginx-module/http/directive_values.hpp"

#include <algorithm>
#include <stdexcept>

#include "common/text.hpp"
#include "nginx-module/backends/nginx.hpp"

namespace edgelink {
namespace {

template <typename Parse>
std::int64_t read_between(std::string_view value, std::string_view least, std::string_view most,
                          const std::string& what, Parse parse) {
  const auto parsed = [&](std::string_view text) -> std::int64_t {
    ngx_str_t string = borrowed(text);
    return text.empty() ? NGX_ERROR : parse(&string);
  };
  const std::int64_t number = parsed(value);
  if (number == NGX_ERROR || number < parsed(least) || number > parsed(most)) {
    refuse_value(value, what + " from " + std::string(least) + " to " + std::string(most));
  }
  return number;
}

}  // namespace

void refuse_value(std::string_view value, std::string_view expected) {
  throw std::invalid_argument("invalid value \"" + std::string(value) + "\": it must be " +
                              std::string(expected));
}

std::int64_t read_seconds(std::string_view value, std::string_view most) {
  return read_between(value, "0", most, "a time in whole seconds",
                      [](ngx_str_t* text) { return ngx_parse_time(text, 1); });
}

std::int64_t read_milliseconds(std::string_view value, std::string_view least,
                               std::string_view most) {
  return read_between(value, least, most, "a time",
                      [](ngx_str_t* text) { return ngx_parse_time(text, 0); });
}

std::int64_t read_size(std::string_view value, std::string_view least, std::string_view most) {
  return read_between(value, least, most, "a size", ngx_parse_offset);
}

std::int64_t read_count(std::string_view value, std::int64_t most) {
  return read_between(value, "1", std::to_string(most), "a number",
                      [](ngx_str_t* text) { return ngx_atoi(text->data, text->len); });
}

bool read_switch(std::string_view value) {
  if (value != "on" && value != "off") refuse_value(value, R"("on" or "off")");
  return value == "on";
}

std::string read_name(std::string_view value, std::string_view punctuation,
                      std::size_t most_bytes) {
  const auto allowed = [&](char c) {
    const char lower = ascii_lower(c);
    return (lower >= 'a' && lower <= 'z') || (c >= '0' && c <= '9') ||
           punctuation.find(c) != std::string_view::npos;
  };
  if (value.empty() || value.size() > most_bytes ||
      !std::all_of(value.begin(), value.end(), allowed)) {
    refuse_value(value, "1 to " + std::to_string(most_bytes) + " letters, digits and \"" +
                            std::string(punctuation) + '"');
  }
  return std::string(value);
}

std::optional<std::string_view> option_value(std::string_view argument, std::string_view name) {
  if (!argument.starts_with(std::string(name) + '=')) return std::nullopt;
  return argument.substr(name.size() + 1);
}

}  // namespace edgelink
