#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <array>

#include "common/redis_claim.hpp"
#include "common/text.hpp"
#include "create-service/base/log.hpp"
#include "create-service/base/problem.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {
namespace {

// Sets up a new session, and returns whether it is our own: a pooler reports a process id of its
// own making. PgBouncer carries the time zone and the date style from one transaction to the next.
// Plain PostgreSQL ignores the Citus settings, which make a coordinator pass our lock timeouts on
// to its workers, and give up on a silent worker before we give up on the coordinator.
//
// A pooler would leak the last two settings to other clients. One ends statements that we have
// given up on, so that they cannot pile up behind a lock. The other turns off the JIT compiler,
// which takes longer than it saves on our statements.
constexpr const char* kSessionSetup = R"(
  SELECT pg_backend_pid() = $1,
         set_config('TimeZone', 'UTC', false), set_config('DateStyle', 'ISO', false),
         set_config('citus.propagate_set_commands', 'local', false),
         set_config('citus.node_connection_timeout', '2s', false),
         (SELECT set_config(name, '1000', false) FROM pg_settings
          WHERE name = 'client_connection_check_interval' AND pg_backend_pid() = $1),
         (SELECT set_config('jit', 'off', false) WHERE pg_backend_pid() = $1))";

// A row that is written while a dump is being loaded can clash with one of the dump's, and then its
// table gets no primary key. A dump makes tables, then indexes, and fills `restore_finished` last.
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

bool is_failure(const Result& result) {
  return PQresultStatus(result.native()) == PGRES_FATAL_ERROR;
}

// Connection faults, lack of resources, shutdowns, I/O errors, a primary that was demoted, and a
// restore that has begun since this connection was made.
bool means_unavailable(std::string_view state) {
  return state.empty() || state.starts_with("08") || state.starts_with("53") ||
         state.starts_with("57") || state.starts_with("58") || state == "25006" || state == "55000";
}

void log_server_notice(void* /*unused*/, const char* message) {
  const bool is_ours = std::string_view(message).find(" edgelink: ") != std::string_view::npos;
  (is_ours ? log_warning : log_debug)("PostgreSQL notice", {{"notice", trimmed(message)}});
}

// Takes over text that libpq has allocated. Null means that it refused its input.
std::string libpq_text(char* text, const char* refusal) {
  const std::unique_ptr<char, void (*)(void*)> owned(text, PQfreemem);
  if (!owned) throw Problem(400, refusal);
  return text;
}

}  // namespace

Connection::Connection(const std::string& conninfo, Duration timeout,
                       const std::atomic<bool>& interrupted)
    : connection_(connect_to_primary(conninfo), PQfinish),
      timeout_(timeout),
      interrupted_(interrupted) {
  if (PQstatus(native()) != CONNECTION_OK) fail(PQerrorMessage(native()));
  PQsetNoticeProcessor(native(), log_server_notice, nullptr);
  PQsetnonblocking(native(), 1);
  has_own_session_ = query(kSessionSetup, {PQbackendPID(native())})[0].boolean(0);
  if (!query(kIsHalfRestored).empty())
    fail("a restore has not finished; wait for it, or repeat it if it failed");
}

Connection::~Connection() {
  Database* lender = std::exchange(lender_, nullptr);
  if (connection_ && lender != nullptr) lender->take_back(std::move(*this));
}

Result Connection::query(const std::string& sql, const Params& params) {
  send(sql, params);
  return checked(finish_statement());
}

void Connection::run_script(const std::string& sql) {
  check_sent(PQsendQuery(ready_to_send(), sql.c_str()));
  checked(finish_statement());
}

std::vector<Result> Connection::batch(const std::vector<Statement>& statements) {
  check_sent(PQenterPipelineMode(native()));
  std::vector<std::string> new_names(statements.size());  // of those that are prepared only now
  for (std::size_t i = 0; i < statements.size(); ++i) {
    const auto& [sql, params, is_prepared] = statements[i];
    if (!is_prepared || !has_own_session_) {
      send(sql, params);
    } else if (const auto known = prepared_names_.find(sql); known != prepared_names_.end()) {
      send(sql, params, known->second);
    } else {
      new_names[i] = "edgelink" + std::to_string(++names_given_);
      check_sent(PQsendPrepare(ready_to_send(), new_names[i].c_str(), sql.c_str(), 0, nullptr));
      send(sql, params, new_names[i]);
    }
  }
  check_sent(PQpipelineSync(native()));

  std::vector<Result> results;
  for (std::size_t i = 0; i < statements.size(); ++i) {
    results.push_back(finish_statement());
    if (new_names[i].empty()) continue;
    // That was the result of preparing it, which the server skips after an earlier failure.
    const Result of_running = finish_statement();
    if (PQresultStatus(results[i].native()) != PGRES_COMMAND_OK) continue;
    prepared_names_.emplace(statements[i].sql, new_names[i]);
    results[i] = of_running;
  }
  // The commit happens at the sync, and can fail too.
  std::optional<Result> last = next_result();
  if (last && PQresultStatus(last->native()) != PGRES_PIPELINE_SYNC) {
    results.push_back(*last);
    finish_statement();
    last = next_result();
  }
  check_sent(last ? PQexitPipelineMode(native()) : 0);
  for (const Result& result : results) {
    checked(result);
  }
  return results;
}

void Connection::stream(const std::string& sql, const Params& params,
                        const std::function<void(const Row&)>& on_row) {
  send(sql, params);
  PQsetSingleRowMode(native());
  std::optional<Result> result;
  while ((result = next_result()) && PQresultStatus(result->native()) == PGRES_SINGLE_TUPLE) {
    on_row((*result)[0]);
  }
  finish_statement();
  if (result) checked(*result);
}

void append_copy_row(std::string& data, const Params& values) {
  constexpr std::string_view kSpecial = "\\\t\n\r";
  constexpr std::string_view kEscapes = "\\tnr";
  for (const Param& value : values) {
    if (!value.text()) data += "\\N";
    for (const char c : value.text() ? std::string_view(*value.text()) : "") {
      if (c == '\\' || c == '\t' || c == '\n' || c == '\r') {
        data.append({'\\', kEscapes[kSpecial.find(c)]});
      } else {
        data += c;
      }
    }
    data += '\t';
  }
  data.back() = '\n';
}

std::int64_t Connection::copy_in(const std::string& sql, std::string_view data) {
  // libpq moves all that is unsent after each partial write, so large chunks cost quadratic time.
  constexpr std::size_t kChunkBytes = 128 * 1024;
  run_script(sql);
  for (std::size_t at = 0; at < data.size(); at += kChunkBytes) {
    const std::string_view chunk = data.substr(at, kChunkBytes);
    check_sent(PQputCopyData(native(), chunk.data(), static_cast<int>(chunk.size())));
    flush();
  }
  check_sent(PQputCopyEnd(native(), nullptr));
  return checked(finish_statement()).affected();
}

bool Connection::wait_for_notice(Duration longest) {
  const auto take_notices = [this] {
    bool has_any = false;
    for (PGnotify* notice = nullptr; (notice = PQnotifies(native())) != nullptr; has_any = true) {
      PQfreemem(notice);
    }
    return has_any;
  };
  if (take_notices()) return true;
  pollfd socket{.fd = PQsocket(native()), .events = POLLIN};
  if (poll(&socket, 1, static_cast<int>(longest.count())) > 0) check_sent(PQconsumeInput(native()));
  return take_notices();
}

std::string Connection::identifier(std::string_view name) const {
  return libpq_text(PQescapeIdentifier(native(), name.data(), name.size()),
                    "a name in SQL must be valid UTF-8");
}

std::string Connection::literal(std::string_view text) const {
  return libpq_text(PQescapeLiteral(native(), text.data(), text.size()),
                    "text in SQL must be valid UTF-8");
}

std::string Connection::password_verifier(const std::string& role,
                                          const std::string& password) const {
  return libpq_text(
      PQencryptPasswordConn(native(), password.c_str(), role.c_str(), "scram-sha-256"),
      "libpq cannot hash the password");
}

std::int64_t Connection::address() const {
  return postgres_address(std::string(PQhost(native())) + ":" + PQport(native()), PQdb(native()));
}

bool Connection::uses_tls() const {
  return PQsslInUse(native()) != 0;
}

PGconn* Connection::ready_to_send() {
  if (has_failed_) fail("the connection was lost");
  if (PQtransactionStatus(native()) == PQTRANS_ACTIVE &&
      PQpipelineStatus(native()) == PQ_PIPELINE_OFF) {
    throw std::logic_error("the connection is still in the middle of a statement");
  }
  return native();
}

void Connection::send(const std::string& sql, const Params& params,
                      const std::string& prepared_name) {
  std::vector<const char*> values(params.size());
  std::ranges::transform(params, values.begin(), [](const Param& param) {
    return param.text() ? param.text()->c_str() : nullptr;
  });
  const int count = static_cast<int>(values.size());
  check_sent(prepared_name.empty()
                 ? PQsendQueryParams(ready_to_send(), sql.c_str(), count, nullptr, values.data(),
                                     nullptr, nullptr, 0)
                 : PQsendQueryPrepared(ready_to_send(), prepared_name.c_str(), count, values.data(),
                                       nullptr, nullptr, 0));
}

void Connection::check_sent(int libpq_status) {
  if (libpq_status != 1) fail(PQerrorMessage(native()));
}

// Returns the events that arrived.
short Connection::wait_for(short events) {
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

void Connection::flush() {
  while (const int status = PQflush(native())) {
    check_sent(status);
    // The server may be unable to read until we have read.
    if ((wait_for(POLLIN | POLLOUT) & POLLIN) != 0) check_sent(PQconsumeInput(native()));
  }
}

// Empty at the end of a statement.
std::optional<Result> Connection::next_result() {
  flush();
  while (PQisBusy(native()) != 0) {
    wait_for(POLLIN);
    check_sent(PQconsumeInput(native()));
  }
  PGresult* result = PQgetResult(native());
  return result == nullptr ? std::nullopt : std::optional(Result(result));
}

// Reads to the end of a statement, and returns its first failure or else its last result.
Result Connection::finish_statement() {
  Result outcome(nullptr);
  while (const std::optional<Result> result = next_result()) {
    if (outcome.native() == nullptr || !is_failure(outcome)) outcome = *result;
    const ExecStatusType status = PQresultStatus(result->native());
    if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT) break;
  }
  return outcome;
}

// Throws SqlError or Unavailable if the result is a failure.
Result Connection::checked(Result result) {
  if (!is_failure(result)) return result;
  const auto field = [&](int code) {
    const char* text = PQresultErrorField(result.native(), code);
    return std::string(text == nullptr ? "" : text);
  };
  // Citus passes rows to its workers with COPY, and drops the SQLSTATE of their errors. We report
  // the usual cause, a unique violation. The caller's next try checks first, and meets any other.
  const std::string state =
      field(PG_DIAG_SOURCE_FUNCTION) == "ReportCopyError" && field(PG_DIAG_SQLSTATE) == "XX000"
          ? "23505"
          : field(PG_DIAG_SQLSTATE);
  const std::string message = field(PG_DIAG_MESSAGE_PRIMARY);
  // The server cancelled one slow statement, and the connection is sound.
  if (state == "57014") throw Unavailable("PostgreSQL gave up on a slow statement");
  // The loss of our own connection is a FATAL, so a mere ERROR means that of a Citus worker. For a
  // worker that is lost in the middle of a transaction, Citus gives only the generic state.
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

void Connection::fail(std::string_view cause) {
  has_failed_ = true;
  std::string line = "PostgreSQL is unavailable:";
  while (!cause.empty()) {
    line.append(" ").append(trimmed(take_until(cause, '\n')));
  }
  throw Unavailable(line);
}

// Whether it is outside any transaction, and the server has not hung up meanwhile.
bool Connection::is_reusable() const {
  // An idle server sends nothing, unless it is closing the connection.
  pollfd socket{.fd = PQsocket(native()), .events = POLLIN};
  return !has_failed_ && PQtransactionStatus(native()) == PQTRANS_IDLE &&
         PQpipelineStatus(native()) == PQ_PIPELINE_OFF && poll(&socket, 1, 0) == 0;
}

}  // namespace edgelink
