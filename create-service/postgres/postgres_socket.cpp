#include "create-service/postgres/postgres_socket.hpp"

#include <poll.h>

#include <algorithm>
#include <array>

#include "common/text.hpp"
#include "create-service/base/log.hpp"
#include "create-service/base/problem.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {
namespace {

// A Citus coordinator is to pass our lock timeouts on to its workers, and to give up on a silent
// one before we give up on it. Plain PostgreSQL ignores those two settings.
//
// PgBouncer carries the first two from one transaction to the next. It would leak the last two to
// other clients, and shows itself by a process id of its own making. One ends statements which we
// have given up on, so that they cannot pile up behind a lock. The other is for the JIT compiler,
// which a poor estimate of a statement's rows starts, and which then takes longer than it saves.
constexpr const char* kSessionSetup = R"(
  SELECT pg_backend_pid() = $1,
         set_config('TimeZone', 'UTC', false), set_config('DateStyle', 'ISO', false),
         set_config('citus.propagate_set_commands', 'local', false),
         set_config('citus.node_connection_timeout', '2s', false),
         (SELECT set_config(name, '1000', false) FROM pg_settings
          WHERE name = 'client_connection_check_interval' AND pg_backend_pid() = $1),
         (SELECT set_config('jit', 'off', false) WHERE pg_backend_pid() = $1))";

// A row that is written while a dump is being loaded can clash with one of the dump's, and then its
// table gets no primary key. A dump makes tables first, then indexes, and fills that view last.
constexpr const char* kIsHalfRestored = R"(
  SELECT FROM pg_class WHERE oid = to_regclass('links') AND NOT relhasindex
                          OR oid = to_regclass('restore_finished') AND NOT relispopulated)";

// Blocks, because only then does libpq move past a silent host. `conninfo` overrides the defaults.
PGconn* connect_to_primary(const std::string& conninfo) {
  const std::array<const char*, 6> names{"connect_timeout",  "target_session_attrs",
                                         "application_name", "dbname",
                                         "client_encoding",  nullptr};
  const std::array<const char*, 6> values{"2",    "read-write", "edgelink", conninfo.c_str(),
                                          "UTF8", nullptr};
  return PQconnectdbParams(names.data(), values.data(), 1);
}

std::string on_one_line(std::string_view message) {
  std::string line;
  while (!message.empty()) {
    line.append(line.empty() ? "" : " ").append(trimmed(take_until(message, '\n')));
  }
  return line;
}

bool is_failure(const Result& result) {
  return PQresultStatus(result.native()) == PGRES_FATAL_ERROR;
}

// Connection faults, lack of resources, shutdowns, I/O errors, a primary that was demoted, and a
// restore that has begun since this connection was made.
bool means_unavailable(std::string_view state) {
  return state.empty() || state.starts_with("08") || state.starts_with("53") ||
         state.starts_with("57") || state.starts_with("58") || state == "25006" || state == "55000";
}

std::vector<const char*> libpq_values(const Params& params) {
  std::vector<const char*> values;
  values.reserve(params.size());
  for (const Param& param : params) {
    values.push_back(param.text() ? param.text()->c_str() : nullptr);
  }
  return values;
}

void log_server_notice(void* /*unused*/, const char* message) {
  const bool is_ours = std::string_view(message).find(" edgelink: ") != std::string_view::npos;
  (is_ours ? log_warning : log_debug)("PostgreSQL notice", {{"notice", trimmed(message)}});
}

}  // namespace

PostgresSocket::PostgresSocket(const std::string& conninfo, Duration timeout,
                               const std::atomic<bool>& interrupted)
    : connection_(connect_to_primary(conninfo), PQfinish),
      timeout_(timeout),
      interrupted_(interrupted) {
  if (PQstatus(native()) != CONNECTION_OK) fail(PQerrorMessage(native()));
  PQsetNoticeProcessor(native(), log_server_notice, nullptr);
  PQsetnonblocking(native(), 1);
  send(kSessionSetup, {PQbackendPID(native())});
  const Result setup = finish_statement();
  check(setup);
  has_own_session_ = setup[0].boolean(0);
  send(kIsHalfRestored, {});
  const Result half_restored = finish_statement();
  check(half_restored);
  if (!half_restored.empty())
    fail("a restore has not finished; wait for it, or repeat it if it failed");
}

void PostgresSocket::fail(std::string_view cause) {
  has_failed_ = true;
  throw Unavailable("PostgreSQL is unavailable: " + on_one_line(cause));
}

short PostgresSocket::wait_for(short events) {
  constexpr Duration kInterruptCheck(100);
  const auto deadline = std::chrono::steady_clock::now() + timeout_;
  pollfd socket{.fd = PQsocket(native()), .events = events};
  if (socket.fd < 0) fail("the connection was lost");
  while (poll(&socket, 1, static_cast<int>(std::min(timeout_, kInterruptCheck).count())) <= 0) {
    if (interrupted_) fail("the service is stopping");
    if (std::chrono::steady_clock::now() >= deadline) {
      fail("no answer within " + format_duration(timeout_));
    }
  }
  return socket.revents;
}

void PostgresSocket::refuse_if_unusable() {
  if (has_failed_) fail("the connection was lost");
  if (PQtransactionStatus(native()) == PQTRANS_ACTIVE &&
      PQpipelineStatus(native()) == PQ_PIPELINE_OFF) {
    throw std::logic_error("the connection is still in the middle of a statement");
  }
}

void PostgresSocket::send_script(const std::string& sql) {
  refuse_if_unusable();
  check_sent(PQsendQuery(native(), sql.c_str()));
}

void PostgresSocket::send(const std::string& sql, const Params& params) {
  refuse_if_unusable();
  const std::vector<const char*> values = libpq_values(params);
  check_sent(PQsendQueryParams(native(), sql.c_str(), static_cast<int>(values.size()), nullptr,
                               values.data(), nullptr, nullptr, 0));
}

std::string PostgresSocket::send_in_pipeline(const Statement& statement) {
  if (!statement.is_prepared || !has_own_session_) {
    send(statement.sql, statement.params);
    return {};
  }
  refuse_if_unusable();
  const auto known = prepared_names_.find(statement.sql);
  std::string new_name;
  if (known == prepared_names_.end()) {
    new_name = "edgelink" + std::to_string(++names_given_);
    check_sent(PQsendPrepare(native(), new_name.c_str(), statement.sql.c_str(), 0, nullptr));
  }
  const std::vector<const char*> values = libpq_values(statement.params);
  check_sent(PQsendQueryPrepared(native(), (new_name.empty() ? known->second : new_name).c_str(),
                                 static_cast<int>(values.size()), values.data(), nullptr, nullptr,
                                 0));
  return new_name;
}

void PostgresSocket::check_sent(int libpq_status) {
  if (libpq_status != 1) fail(PQerrorMessage(native()));
}

void PostgresSocket::flush() {
  while (const int status = PQflush(native())) {
    check_sent(status);
    // The server may be unable to read until we have read.
    if ((wait_for(POLLIN | POLLOUT) & POLLIN) != 0) check_sent(PQconsumeInput(native()));
  }
}

void PostgresSocket::receive() {
  wait_for(POLLIN);
  check_sent(PQconsumeInput(native()));
}

std::optional<Result> PostgresSocket::next_result() {
  flush();
  while (PQisBusy(native()) != 0) {
    receive();
  }
  PGresult* result = PQgetResult(native());
  return result == nullptr ? std::nullopt : std::optional(Result(result));
}

Result PostgresSocket::finish_statement() {
  Result outcome(nullptr);
  while (const std::optional<Result> result = next_result()) {
    if (outcome.native() == nullptr || !is_failure(outcome)) outcome = *result;
    const ExecStatusType status = PQresultStatus(result->native());
    if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT) break;
  }
  return outcome;
}

// The server skips the rest of a pipeline after a failure, so the name may not have been made.
Result PostgresSocket::finish_first_use(const std::string& sql, const std::string& name) {
  const Result preparing = finish_statement();
  if (PQresultStatus(preparing.native()) == PGRES_COMMAND_OK) prepared_names_.emplace(sql, name);
  const Result running = finish_statement();
  return is_failure(preparing) ? preparing : running;
}

void PostgresSocket::check(const Result& result) {
  if (!is_failure(result)) return;
  const auto field = [&](int code) {
    const char* text = PQresultErrorField(result.native(), code);
    return std::string(text == nullptr ? "" : text);
  };
  // Citus passes rows to its workers with COPY, and drops the state of their errors. A taken key is
  // the usual cause. Callers then write again in a way that checks first, and so meet any other.
  const std::string state =
      field(PG_DIAG_SOURCE_FUNCTION) == "ReportCopyError" && field(PG_DIAG_SQLSTATE) == "XX000"
          ? "23505"
          : field(PG_DIAG_SQLSTATE);
  const std::string message = field(PG_DIAG_MESSAGE_PRIMARY);
  // The server cancelled one slow statement, and the connection is sound.
  if (state == "57014") throw Unavailable("PostgreSQL gave up on a slow statement");
  // The coordinator has lost a Citus worker. Our own connection would have ended with a FATAL.
  // A worker that is lost in the middle of a transaction gets no state of its own.
  if ((state == "08006" && field(PG_DIAG_SEVERITY_NONLOCALIZED) == "ERROR") ||
      (state == "XX000" && field(PG_DIAG_SOURCE_FILE) == "remote_transaction.c")) {
    throw Unavailable("a Citus worker is unavailable: " + message);
  }
  if (means_unavailable(state)) fail(message.empty() ? PQerrorMessage(native()) : message);
  const bool lacks_table = state == "42P01";
  throw SqlError(
      "PostgreSQL: " + message +
          (lacks_table ? "; run `edgelink migrate`, unless a dump is being restored" : ""),
      state);
}

bool PostgresSocket::is_reusable() {
  // An idle server sends nothing but its last words.
  pollfd socket{.fd = PQsocket(native()), .events = POLLIN};
  return !has_failed_ && PQtransactionStatus(native()) == PQTRANS_IDLE &&
         PQpipelineStatus(native()) == PQ_PIPELINE_OFF && poll(&socket, 1, 0) == 0;
}

}  // namespace edgelink
