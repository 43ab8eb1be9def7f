#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "nginx-module/backends/backend_config.hpp"
#include "nginx-module/backends/fault_log.hpp"
#include "nginx-module/backends/host_lookup.hpp"
#include "nginx-module/backends/postgres_rows.hpp"
#include "nginx-module/backends/socket_watch.hpp"
#include "nginx-module/lookup/breaker.hpp"

namespace edgelink {

using PostgresParameters = std::span<const char* const>;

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

  void on_timer();
  void begin_connecting();
  void connect(const std::string& address);
  void continue_connecting();
  void configure_session();
  void await(Step step, int sent);
  void on_socket();
  void take_notices();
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
  SocketWatch socket_{[this] { on_socket(); }};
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
