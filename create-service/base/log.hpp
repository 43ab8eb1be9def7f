#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>

namespace edgelink {

struct LogField {
  LogField(std::string_view name, std::string_view text) : name(name), value(text) {}
  template <std::integral T>
  LogField(std::string_view name, T number)
      : name(name), value(std::to_string(number)), is_number(true) {}

  std::string_view name;
  std::string value;
  bool is_number = false;
};

using LogFields = std::initializer_list<LogField>;

// Each call is one line on standard error. The message is a constant, and what varies goes in
// fields: log_warning("purge failed", {{"cdn", name}, {"status", 429}}). Warnings and errors are
// throttled by message, to 5 in 10 s; the next one written counts those left out.
void log_debug(const char* message, LogFields fields = {});
void log_info(const char* message, LogFields fields = {});
void log_warning(const char* message, LogFields fields = {});
void log_error(const char* message, LogFields fields = {});

// `level` is debug, info, warning or error; `format` is json or text.
void configure_log(std::string_view level, std::string_view format);

// While it lives, this thread's lines carry the request's id.
class LogScope {
 public:
  explicit LogScope(std::string request_id);
  LogScope(const LogScope&) = delete;
  LogScope& operator=(const LogScope&) = delete;
  ~LogScope();

 private:
  std::string outer_id_;
};

}  // namespace edgelink
