#pragma once

#include <libpq-fe.h>

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "create-service/store/sql_value.hpp"

namespace edgelink {

// A libpq connection on which every wait has a deadline.
class PostgresSocket {
 public:
  // Connects to the first listed host that accepts writes, or throws Unavailable.
  PostgresSocket(const std::string& conninfo, Duration timeout,
                 const std::atomic<bool>& interrupted);

  PGconn* native() const { return connection_.get(); }
  void set_timeout(Duration timeout) { timeout_ = timeout; }

  // Queues a statement, or a script of several.
  void send(const std::string& sql, const Params& params);
  void send_script(const std::string& sql);
  void check_sent(int libpq_status);
  void flush();
  void receive();

  // Empty at the end of a statement.
  std::optional<Result> next_result();

  // Reads to the end of a statement, and returns its first failure or else its last result.
  Result finish_statement();

  // Throws SqlError or Unavailable if the result is a failure.
  void check(const Result& result);

  // Whether the server failed, as opposed to refusing a statement.
  bool has_failed() const { return has_failed_; }

  // Whether it is outside any transaction, and the server has not hung up meanwhile.
  bool is_reusable();

 private:
  void refuse_if_unusable();
  // The events that arrived.
  short wait_for(short events);
  [[noreturn]] void fail(std::string_view cause);

  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_;
  Duration timeout_;
  const std::atomic<bool>& interrupted_;
  bool has_failed_ = false;
};

}  // namespace edgelink
