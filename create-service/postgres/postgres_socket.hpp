#pragma once

#include <libpq-fe.h>

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "create-service/postgres/sql_value.hpp"

namespace edgelink {

struct Statement;

// A libpq connection on which every wait has a deadline.
class PostgresSocket {
 public:
  // Connects to the first listed host that accepts writes, or throws Unavailable.
  PostgresSocket(const std::string& conninfo, Duration timeout,
                 const std::atomic<bool>& interrupted);

  PGconn* native() const { return connection_.get(); }
  void set_timeout(Duration timeout) { timeout_ = timeout; }

  // False behind a pooler such as PgBouncer, where each transaction may reach another session.
  bool has_own_session() const { return has_own_session_; }

  // Queues a statement, or a script of several.
  void send(const std::string& sql, const Params& params);
  void send_script(const std::string& sql);
  // Returns the name under which it is being prepared, if this is its first use. Its result must
  // then be read with finish_first_use().
  std::string send_in_pipeline(const Statement& statement);
  void check_sent(int libpq_status);
  void flush();
  void receive();

  // Empty at the end of a statement.
  std::optional<Result> next_result();

  // Reads to the end of a statement, and returns its first failure or else its last result.
  Result finish_statement();
  Result finish_first_use(const std::string& sql, const std::string& name);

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
  bool has_own_session_ = false;
  std::unordered_map<std::string, std::string> prepared_names_;  // by their SQL
  std::uint64_t names_given_ = 0;
};

}  // namespace edgelink
