#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "create-service/postgres/sql_value.hpp"

namespace edgelink {

class PostgresPool;
class PostgresSocket;
class Settings;

// The server refused a statement. A server that is down, silent, overloaded or no longer the
// primary throws Unavailable instead, and then a commit may or may not have happened.
class SqlError : public std::runtime_error {
 public:
  SqlError(const std::string& message, std::string state)
      : std::runtime_error(message), state(std::move(state)) {}

  bool is_unique_violation() const { return state == "23505"; }
  bool is_missing_table() const { return state == "42P01"; }

  // A deadlock or a serialisation failure: the transaction may be run again.
  bool is_conflict() const { return state == "40P01" || state == "40001"; }

  std::string state;  // SQLSTATE
};

struct Statement {
  std::string sql;
  Params params;
  // Whether batch() keeps it prepared on the connection, which saves parsing and planning it again.
  // A plan made for an empty table may be kept as that grows. So this is only for statements that
  // leave the planner no choice, and whose text is one of a few.
  bool is_prepared = false;
};

// A connection to the primary, on loan from the pool to one thread at a time. Its time zone is UTC.
class Connection {
 public:
  Connection(PostgresPool& pool, std::unique_ptr<PostgresSocket> socket);
  Connection(Connection&&) noexcept;
  ~Connection();

  // How long the server may stay silent during this loan. It starts as `postgres_timeout`.
  void set_timeout(Duration timeout);

  Result query(const std::string& sql, const Params& params = {});

  // Several statements in one round trip. Outside a Transaction, they are one of their own.
  std::vector<Result> batch(const std::vector<Statement>& statements);

  // Statements without parameters, separated by semicolons.
  void run_script(const std::string& sql);

  // Hands over each row as it arrives, in constant memory.
  void stream(const std::string& sql, const Params& params,
              const std::function<void(const Row&)>& on_row);

  // COPY ... FROM STDIN. Sends what `next_chunk` returns until that is empty; returns the row
  // count.
  std::int64_t copy_in(const std::string& sql, const std::function<std::string_view()>& next_chunk);
  std::int64_t copy_in(const std::string& sql, std::string_view data);

  // Each quotes for use in SQL, where a statement takes no parameters.
  std::string identifier(std::string_view name) const;
  std::string literal(std::string_view text) const;

  // What to store for a role, so that its password reaches neither the server nor its log.
  std::string password_verifier(const std::string& role, const std::string& password) const;

  // Where it leads, as postgres_address() gives that.
  std::int64_t address() const;

  // Whether the connection is encrypted.
  bool uses_tls() const;

 private:
  PostgresPool& pool_;
  std::unique_ptr<PostgresSocket> socket_;
};

// Appends one row in COPY's text format.
void append_copy_row(std::string& data, std::initializer_list<Param> values);

// Rolls back unless committed.
class Transaction {
 public:
  explicit Transaction(Connection& connection, const std::string& begin = "BEGIN");
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void commit();

 private:
  Connection& connection_;
  bool open_ = true;
};

// The bounded pool. It connects on demand, and again after any failure.
// Hold one Connection at a time, or a busy pool can starve itself.
class Database {
 public:
  explicit Database(const Settings& settings);
  ~Database();

  Connection connection();

  Result query(const std::string& sql, const Params& params = {}) {
    return connection().query(sql, params);
  }

  Result query(const Statement& statement) { return query(statement.sql, statement.params); }

  // For shutdown: every wait, now and later, ends with Unavailable.
  void interrupt();

 private:
  std::unique_ptr<PostgresPool> pool_;
};

}  // namespace edgelink
