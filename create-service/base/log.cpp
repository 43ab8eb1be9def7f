#include "create-service/base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "create-service/base/json.hpp"

namespace edgelink {
namespace {

constexpr int kLinesPerWindow = 5;
constexpr std::chrono::seconds kThrottleWindow(10);
constexpr std::size_t kMaxLoggedBytes = 2000;

thread_local std::string current_request_id;

class Log {
 public:
  Log() { configure("info", "text"); }

  void configure(std::string_view level, std::string_view format) {
    is_json_ = format == "json";
    logger_.set_level(spdlog::level::from_str(std::string(level)));
    logger_.set_pattern(is_json_ ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})"
                                 : "%Y-%m-%dT%H:%M:%S.%eZ %l %v",
                        spdlog::pattern_time_type::utc);
  }

  void write(spdlog::level::level_enum level, const char* message, LogFields fields) {
    if (!logger_.should_log(level)) return;
    const std::optional<int> left_out = level >= spdlog::level::warn ? admit(message) : 0;
    if (!left_out) return;
    std::string line = is_json_ ? "\"message\":" + json_text(message) : message;
    if (!current_request_id.empty()) append(line, {"request_id", current_request_id});
    for (const LogField& field : fields) {
      append(line, field);
    }
    if (*left_out > 0) append(line, {"suppressed", *left_out});
    logger_.log(level, spdlog::string_view_t(line));
  }

 private:
  struct Throttle {
    std::chrono::steady_clock::time_point window_end;
    int written = 0;
    int left_out = 0;
  };

  // Empty if this line is to be left out. Otherwise, how many like it were left out before it.
  std::optional<int> admit(const char* message) {
    const auto now = std::chrono::steady_clock::now();
    const std::lock_guard lock(mutex_);
    Throttle& throttle = throttles_[message];
    if (now >= throttle.window_end) throttle = {now + kThrottleWindow, 0, throttle.left_out};
    if (throttle.written == kLinesPerWindow) {
      ++throttle.left_out;
      return std::nullopt;
    }
    ++throttle.written;
    return std::exchange(throttle.left_out, 0);
  }

  // Both formats quote text as JSON does, so that no value can forge a line.
  void append(std::string& line, const LogField& field) const {
    line.append(is_json_ ? ",\"" : " ").append(field.name).append(is_json_ ? "\":" : "=");
    line += field.is_number ? field.value : json_text(field.value.substr(0, kMaxLoggedBytes));
  }

  spdlog::logger logger_{"edgelink", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  std::atomic<bool> is_json_;
  std::mutex mutex_;
  std::map<std::string, Throttle> throttles_;
};

Log& the_log() {
  static Log log;
  return log;
}

}  // namespace

void log_debug(const char* message, LogFields fields) {
  the_log().write(spdlog::level::debug, message, fields);
}

void log_info(const char* message, LogFields fields) {
  the_log().write(spdlog::level::info, message, fields);
}

void log_warning(const char* message, LogFields fields) {
  the_log().write(spdlog::level::warn, message, fields);
}

void log_error(const char* message, LogFields fields) {
  the_log().write(spdlog::level::err, message, fields);
}

void configure_log(std::string_view level, std::string_view format) {
  the_log().configure(level, format);
}

LogScope::LogScope(std::string request_id)
    : outer_id_(std::exchange(current_request_id, std::move(request_id))) {}

LogScope::~LogScope() {
  current_request_id = std::move(outer_id_);
}

}  // namespace edgelink
