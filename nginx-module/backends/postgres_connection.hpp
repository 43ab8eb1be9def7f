#pragma once

#include <libpq-fe.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "nginx-module/backends/backend_config.hpp"
#include "nginx-module/backends/host_lookup.hpp"

namespace edgelink {

using PostgresParameters = std::span<const char* const>;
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

struct PostgresStatement {
  const char* purpose;  // for logs
  const char* sql;
  PostgresParameters probe;  // arguments with which it does next to nothing
};

struct PostgresContext {
  EventLoop& loop;
  const PostgresStatement& statement;  // the one that each connection prepares, and probes with
  std::int64_t timeout_ms;
  // Called when a connection has become idle or has failed.
  std::function<void()> on_change;
  // If set, connections to a primary listen for revocations, and call it when they hear of one.
  std::function<void()> on_notice;
};

// A non-blocking libpq connection, which keeps itself connected and knows its server's role.
class PostgresConnection {
 public:
  // The rows are null if the statement failed.
  using Done = std::function<void(const PostgresRows* rows)>;

  PostgresConnection(const PostgresContext& context, const PostgresServer& server);

  const PostgresServer& server() const noexcept { return server_; }
  bool is_ready() const noexcept { return breaker_.is_closed(); }
  bool is_idle() const noexcept { return is_ready() && step_ == Step::kIdle; }
  // Whether a connect is making progress, after one failure at most, and so is worth waiting for.
  bool is_connecting() const noexcept;
  std::int64_t round_trip_ms() const noexcept { return round_trip_.ms(); }
  std::int64_t timeout_ms() const noexcept { return round_trip_.extend(context_.timeout_ms); }

  // As of the latest reply; before any, as configured.
  bool is_primary() const noexcept { return is_primary_; }
  std::int64_t database_id() const noexcept { return database_id_; }
  std::int64_t head_seq() const noexcept { return head_seq_; }
  std::int64_t replied_at_ms() const noexcept { return replied_at_ms_; }
  bool is_ahead_of(const PostgresConnection& other) const noexcept {
    return database_id_ == other.database_id_ && head_seq_ > other.head_seq_;
  }

  // Connects afresh, unless it has just done so: the name or proxy may now lead to the primary.
  void look_for_primary();
  // The same, for a server that calls itself the primary but seems to have been replaced.
  void follow_name(std::int64_t zone_cursor);

  // Only when idle. `done` is called exactly once, perhaps before this returns.
  void run(const PostgresStatement& statement, PostgresParameters parameters, Done done);

 private:
  enum class Step {
    kBackingOff,
    kConnecting,
    kConfiguring,
    kPreparing,
    kSubscribing,
    kRunning,
    kIdle
  };

  static void stop_watching(ngx_connection_t* watched) noexcept;

  void on_timer();
  void connect(const std::string& address);
  void continue_connecting();
  void watch(bool readable, bool writable);
  void await(Step step, int sent);
  void allow_next_step();
  void on_socket();
  void on_result(const PostgresResult& result);
  void fail(std::string_view cause);
  void close();

  const PostgresContext& context_;
  const PostgresServer& server_;
  Breaker breaker_;
  RoundTrip round_trip_;
  FaultLog faults_;
  HostLookup lookup_;
  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_{nullptr, &PQfinish};
  std::unique_ptr<ngx_connection_t, decltype(&stop_watching)> watched_{nullptr, &stop_watching};
  Timer timer_{[this] { on_timer(); }};
  Step step_ = Step::kBackingOff;
  PostgresResult result_{nullptr, &PQclear};
  Done done_;
  bool is_prepared_ = false;
  bool is_listening_ = false;
  std::int64_t connecting_until_ms_ = 0;
  bool is_primary_;
  std::int64_t database_id_ = 0;
  std::int64_t head_seq_ = 0;
  std::int64_t sent_at_ms_ = 0;
  std::int64_t replied_at_ms_ = 0;
  std::int64_t head_moved_at_ms_ = 0;
  bool has_been_writable_ = false;
};

}  // namespace edgelink
