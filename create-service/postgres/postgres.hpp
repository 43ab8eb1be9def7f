#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <stdexcept>
#include <unordered_map>

#include "create-service/postgres/sql_value.hpp"

struct pg_conn;

namespace edgelink {

class Database;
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

// A connection to the primary, for one thread at a time. Every wait on it has a deadline, and its
// time zone is UTC. One from a Database goes back there when it is destroyed.
class Connection {
 public:
  // Connects to the first listed host that accepts writes, or throws Unavailable. Once
  // `interrupted` is set, every wait ends with Unavailable too.
  Connection(const std::string& conninfo, Duration timeout, const std::atomic<bool>& interrupted);
  Connection(Connection&&) noexcept = default;
  ~Connection();

  // How long the server may stay silent. Each loan starts with `postgres_timeout`.
  void set_timeout(Duration timeout) { timeout_ = timeout; }

  Result query(const std::string& sql, const Params& params = {});

  // Several statements in one round trip. Outside a Transaction, they are one of their own.
  std::vector<Result> batch(const std::vector<Statement>& statements);

  // Statements without parameters, separated by semicolons.
  void run_script(const std::string& sql);

  // Hands over each row as it arrives, in constant memory.
  void stream(const std::string& sql, const Params& params,
              const std::function<void(const Row&)>& on_row);

  // COPY ... FROM STDIN. Returns the row count.
  std::int64_t copy_in(const std::string& sql, std::string_view data);

  // After a LISTEN: whether a notification has come, or comes within `longest`.
  bool wait_for_notice(Duration longest);

  // Each quotes for use in SQL, where a statement takes no parameters.
  std::string identifier(std::string_view name) const;
  std::string literal(std::string_view text) const;

  // What to store for a role, so that its password reaches neither the server nor its log.
  std::string password_verifier(const std::string& role, const std::string& password) const;

  // The server's host, port and database, as postgres_address() hashes them.
  std::int64_t address() const;

  bool uses_tls() const;

  // False behind a pooler such as PgBouncer, where each transaction may reach another session.
  bool has_own_session() const { return has_own_session_; }

 private:
  friend class Database;

  pg_conn* native() const { return connection_.get(); }
  pg_conn* ready_to_send();
  void send(const std::string& sql, const Params& params, const std::string& prepared_name = {});
  void check_sent(int libpq_status);
  short wait_for(short events);
  void flush();
  std::optional<Result> next_result();
  Result finish_statement();
  Result checked(Result result);
  [[noreturn]] void fail(std::string_view cause);
  bool is_reusable() const;

  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
  Duration timeout_;
  const std::atomic<bool>& interrupted_;
  Database* lender_ = nullptr;
  bool has_failed_ = false;  // the server has, as opposed to refusing a statement
  bool has_own_session_ = false;
  std::unordered_map<std::string, std::string> prepared_names_;  // by their SQL
  std::uint64_t names_given_ = 0;
};

// Appends one row in COPY's text format.
void append_copy_row(std::string& data, const Params& values);

// Rolls back unless committed.
class Transaction {
 public:
  // Runs the script `begin` at once.
  explicit Transaction(Connection& connection, const std::string& begin = "BEGIN");

  // Sends nothing yet: `begin` travels with the first run() or commit(), which saves a round trip.
  Transaction(Connection& connection, std::vector<Statement> begin)
      : connection_(connection), unsent_(std::move(begin)) {}

  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  Connection& connection() { return connection_; }

  // It goes with the next run() or commit(), which throws if it fails.
  void defer(Statement statement) { unsent_.push_back(std::move(statement)); }

  // Both take one round trip, and return the results of all that was sent in it. So a lock that
  // commit()'s statements take is never held while the server waits for this process.
  std::vector<Result> run(std::vector<Statement> statements);
  std::vector<Result> commit(std::vector<Statement> statements = {});

 private:
  Connection& connection_;
  std::vector<Statement> unsent_;
  bool is_open_ = false;
};

// From here to the end of the transaction, a statement that waits longer for a lock fails.
inline Statement limit_lock_waits(Duration timeout) {
  return {"SET LOCAL lock_timeout = " + std::to_string(timeout.count())};
}

// The beginning of a Transaction that takes locks which others need, over several round trips.
std::vector<Statement> begin_write(Duration lock_timeout);

// The bounded pool. Hold one Connection at a time, or a busy pool can starve itself.
//
// It connects on demand. After a failure one caller at a time tries to connect, and the others wait
// only briefly for it. So a dead or frozen server costs callers little time, and a recovering one
// meets no stampede.
class Database {
 public:
  explicit Database(const Settings& settings);

  Connection connection();

  Result query(const std::string& sql, const Params& params = {}) {
    return connection().query(sql, params);
  }

  Result query(const Statement& statement) { return query(statement.sql, statement.params); }

  // For shutdown: every wait, now and later, ends with Unavailable.
  void interrupt();

  // From now on this thread gets a connection even if others have all of `postgres_connections`.
  static void exempt_this_thread();

 private:
  friend class Connection;
  using Clock = std::chrono::steady_clock;

  Connection connect(std::unique_lock<std::mutex>& lock);
  void take_back(Connection connection);
  void note_failure(std::string cause);

  const std::string conninfo_;
  const Duration timeout_;
  const int size_;
  std::atomic<bool> interrupted_{false};

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Connection> idle_;
  int in_use_ = 0;
  std::string failure_;  // empty while the server is thought to be up
  std::optional<Clock::time_point> probe_started_;
};

}  // namespace edgelink
