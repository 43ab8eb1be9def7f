#include "nginx-module/backends/postgres_connection.hpp"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <vector>

namespace edgelink {
namespace {

// For each step of connecting, of which there are about nine.
constexpr std::int64_t kPostgresConnectMs = 3000;
// The service logs a change at least once a minute.
constexpr std::int64_t kLongestStillHeadMs = 75'000;
// Only a reply shows that a replica has been promoted, so an idle one is probed often.
constexpr std::int64_t kProbeReplicaMs = 500;
constexpr std::int64_t kProbePrimaryMs = 5000;
constexpr int kBinaryResults = 1;

// A pooler's sessions are shared, so they can hold neither settings nor prepared statements. It
// gives its clients a process id of its own, so through a pooler this sets nothing and has no row.
// The planner settings keep a plan that was made on an empty table right when the table has grown.
// The timeout ends a statement that the edge has given up on.
constexpr const char* kConfigureSql = R"(
SELECT set_config('plan_cache_mode', 'force_generic_plan', false),
       set_config('enable_seqscan', 'off', false), set_config('enable_bitmapscan', 'off', false),
       set_config('jit', 'off', false), set_config('statement_timeout', $2, false)
WHERE pg_backend_pid() = $1::bigint)";

// Level-triggered, since libpq need not drain its socket.
bool want_events(const ngx_connection_t& connection, bool readable, bool writable) {
  const auto want = [](ngx_event_t* event, ngx_int_t kind, bool wanted) {
    if (wanted == (event->active != 0)) return true;
    return (wanted ? ngx_add_event(event, kind, NGX_LEVEL_EVENT) : ngx_del_event(event, kind, 0)) ==
           NGX_OK;
  };
  return want(connection.read, NGX_READ_EVENT, readable) &&
         want(connection.write, NGX_WRITE_EVENT, writable);
}

// Before 15.19, libpq could leave decrypted bytes behind, for which no event would ever come.
bool has_buffered_input(PGconn* connection) {
  const auto* session = static_cast<SSL*>(PQsslStruct(connection, "OpenSSL"));
  return session != nullptr && SSL_pending(session) > 0;
}

bool is_read_only(const PGconn* connection) {
  const char* setting = PQparameterStatus(connection, "default_transaction_read_only");
  return setting != nullptr && std::string_view(setting) == "on";
}

std::string statement_fault(const PGresult* result) {
  const char* message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  const char* state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  const std::string_view code = state != nullptr ? state : "";
  std::string fault = message != nullptr ? message : PQresultErrorMessage(result);
  if (code == "42P01" || code == "42703" || code == "42883")
    fault += "; run `edgelink migrate`";  // no such table, column, function
  if (code == "55000") fault += "; a restore of the database has not finished";
  return fault;
}

}  // namespace

PostgresConnection::PostgresConnection(const PostgresContext& context, const PostgresServer& server)
    : context_(context),
      server_(server),
      faults_("PostgreSQL at " + server.label + " (" + context.statement.purpose + ")"),
      lookup_(context.loop, server.host_to_resolve,
              [this](const std::string& address, const std::string& error) {
                if (!error.empty()) return fail(error);
                allow_next_step();
                connect(address);
              }),
      connecting_until_ms_(context.loop.clock.steady_ms() + context.timeout_ms),
      is_primary_(!server.listed_as_replica) {
  timer_.set(0);
}

bool PostgresConnection::is_connecting() const noexcept {
  return !is_ready() && context_.loop.clock.steady_ms() < connecting_until_ms_;
}

void PostgresConnection::look_for_primary() {
  if (!is_idle() || !breaker_.has_settled(context_.loop.clock.steady_ms())) return;
  lookup_.prefer_next_address();
  fail("it is not the primary, and no primary answers");
}

// A blue/green switch makes the old primary read-only, and then moves its name. The server goes on
// answering, and does not say that it is in recovery. The edge's role may always be read-only,
// so only a server that was once writable counts.
void PostgresConnection::follow_name(std::int64_t zone_cursor) {
  const std::int64_t now = context_.loop.clock.steady_ms();
  if (!is_idle() || !is_primary_ || !breaker_.has_settled(now)) return;
  const bool has_turned_read_only = has_been_writable_ && is_read_only(connection_.get());
  // A replaced primary's head stands still, but so does any head while the service is down. So the
  // poller's connection, which has `on_notice`, reconnects first. The others follow once it has
  // found a server that is further on.
  const bool is_still = now - head_moved_at_ms_ >= kLongestStillHeadMs &&
                        (context_.on_notice || zone_cursor > head_seq_);
  if (!has_turned_read_only && !is_still) return;
  if (has_turned_read_only)
    faults_.fault("it has become read-only; looking for a new primary under its name");
  close();
}

void PostgresConnection::on_timer() {
  if (step_ == Step::kIdle) return run(context_.statement, context_.statement.probe, {});
  if (step_ != Step::kBackingOff) return fail("timed out");
  step_ = Step::kConnecting;
  round_trip_.forget();
  timer_.set(std::max(kPostgresConnectMs, context_.timeout_ms));
  server_.host_to_resolve.empty() ? connect("") : lookup_.start();
}

void PostgresConnection::connect(const std::string& address) {
  std::vector<const char*> names;
  std::vector<const char*> values;
  for (const auto& [name, value] : server_.options) {
    names.push_back(name.c_str());
    values.push_back(name == "hostaddr" && !address.empty() ? address.c_str() : value.c_str());
  }
  names.push_back(nullptr);
  values.push_back(nullptr);
  connection_.reset(PQconnectStartParams(names.data(), values.data(), 0));
  if (PQstatus(connection_.get()) == CONNECTION_BAD) return fail(PQerrorMessage(connection_.get()));
  PQsetNoticeProcessor(connection_.get(), [](void*, const char*) {}, nullptr);
  watch(false, true);
}

void PostgresConnection::continue_connecting() {
  watched_.reset();  // libpq may replace its socket
  const PostgresPollingStatusType status = PQconnectPoll(connection_.get());
  if (status == PGRES_POLLING_FAILED) return fail(PQerrorMessage(connection_.get()));
  if (status == PGRES_POLLING_READING) return watch(true, false);
  if (status != PGRES_POLLING_OK) return watch(false, true);
  PQsetnonblocking(connection_.get(), 1);
  const std::string process_id = std::to_string(PQbackendPID(connection_.get()));
  const std::string timeout_ms = std::to_string(kPostgresConnectMs + context_.timeout_ms);
  sent_at_ms_ = context_.loop.clock.steady_ms();
  const std::array values{process_id.c_str(), timeout_ms.c_str()};
  await(Step::kConfiguring, PQsendQueryParams(connection_.get(), kConfigureSql, values.size(),
                                              nullptr, values.data(), nullptr, nullptr, 0));
}

void PostgresConnection::run(const PostgresStatement& statement, PostgresParameters parameters,
                             Done done) {
  done_ = std::move(done);
  if (is_ready()) timer_.set(timeout_ms());
  sent_at_ms_ = context_.loop.clock.steady_ms();
  const int count = static_cast<int>(parameters.size());
  await(Step::kRunning,
        is_prepared_ && &statement == &context_.statement
            ? PQsendQueryPrepared(connection_.get(), "edgelink", count, parameters.data(), nullptr,
                                  nullptr, kBinaryResults)
            : PQsendQueryParams(connection_.get(), statement.sql, count, nullptr, parameters.data(),
                                nullptr, nullptr, kBinaryResults));
}

void PostgresConnection::await(Step step, int sent) {
  step_ = step;
  const int unflushed = sent == 1 ? PQflush(connection_.get()) : -1;
  if (unflushed < 0) return fail(PQerrorMessage(connection_.get()));
  watch(true, unflushed == 1);
}

// libpq may close its socket at any time, so the event loop watches a duplicate.
void PostgresConnection::watch(bool readable, bool writable) {
  if (!watched_) {
    const int duplicate = fcntl(PQsocket(connection_.get()), F_DUPFD_CLOEXEC, 0);
    if (duplicate >= 0) watched_.reset(ngx_get_connection(duplicate, ngx_cycle->log));
    if (duplicate >= 0 && !watched_) ::close(duplicate);
    if (!watched_) return fail("no free connection slot");
    watched_->data = this;
    watched_->read->log = watched_->write->log = ngx_cycle->log;
    watched_->read->handler = watched_->write->handler = [](ngx_event_t* event) {
      void* self = static_cast<ngx_connection_t*>(event->data)->data;
      guarded(event->log, [&] { static_cast<PostgresConnection*>(self)->on_socket(); });
    };
  }
  if (!want_events(*watched_, readable, writable)) fail("no free connection slot");
}

void PostgresConnection::stop_watching(ngx_connection_t* watched) noexcept {
  want_events(*watched, false, false);  // closing a duplicate does not take it out of epoll
  ngx_close_connection(watched);
}

// A connect takes many round trips, the lookup of the name included. Each has the whole time.
void PostgresConnection::allow_next_step() {
  timer_.set(std::max(kPostgresConnectMs, context_.timeout_ms));
  if (breaker_.failures() <= 1)
    connecting_until_ms_ = context_.loop.clock.steady_ms() + timeout_ms();
}

void PostgresConnection::on_socket() {
  if (!is_ready()) allow_next_step();
  if (step_ == Step::kConnecting) return continue_connecting();
  do {
    if (PQconsumeInput(connection_.get()) != 1) return fail(PQerrorMessage(connection_.get()));
  } while (has_buffered_input(connection_.get()));
  await(step_, 1);
  while (connection_ && PQisBusy(connection_.get()) == 0 && step_ != Step::kIdle) {
    PostgresResult next(PQgetResult(connection_.get()), &PQclear);
    if (!next) {
      on_result(PostgresResult(result_.release(), &PQclear));
      break;
    }
    result_ = std::move(next);
  }
  while (is_listening_) {
    const std::unique_ptr<PGnotify, decltype(&PQfreemem)> notice(PQnotifies(connection_.get()),
                                                                 &PQfreemem);
    if (!notice) return;
    context_.on_notice();
  }
}

void PostgresConnection::on_result(const PostgresResult& result) {
  const ExecStatusType status = PQresultStatus(result.get());
  if (status != PGRES_TUPLES_OK && status != PGRES_COMMAND_OK) {
    return fail(statement_fault(result.get()));
  }
  const PostgresRows rows(result.get());
  const std::int64_t now = context_.loop.clock.steady_ms();
  round_trip_.measured(now - sent_at_ms_);
  if (step_ == Step::kConfiguring && rows.count() == 1) {
    return await(Step::kPreparing,
                 PQsendPrepare(connection_.get(), "edgelink", context_.statement.sql, 0, nullptr));
  }
  if (step_ == Step::kSubscribing) {
    is_listening_ = true;
    context_.on_notice();  // for whatever was logged before this
    return run(context_.statement, context_.statement.probe, {});
  }
  if (step_ != Step::kRunning) {
    is_prepared_ = step_ == Step::kPreparing;
    return run(context_.statement, context_.statement.probe, {});
  }
  if (rows.count() == 0) return fail("link_log_head is empty");

  is_primary_ = rows.from_primary();
  database_id_ = rows.database_id();
  if (head_seq_ != rows.head_seq() || !is_ready()) head_moved_at_ms_ = now;
  head_seq_ = rows.head_seq();
  has_been_writable_ |= is_primary_ && !is_read_only(connection_.get());
  replied_at_ms_ = now;
  step_ = Step::kIdle;
  timer_.set(is_primary_ ? kProbePrimaryMs : kProbeReplicaMs);
  if (!is_ready()) {
    breaker_.close(now);
    faults_.recovered();
  }
  context_.on_change();
  if (const Done done = std::exchange(done_, {})) done(&rows);
  // A replica refuses LISTEN, and a pooler would leave it on a session that others use. Only a
  // connection without a pooler has prepared its statement.
  if (context_.on_notice && is_idle() && is_primary_ && is_prepared_ && !is_listening_) {
    timer_.set(timeout_ms());
    await(Step::kSubscribing, PQsendQuery(connection_.get(), "LISTEN edgelink_revocations"));
  }
}

void PostgresConnection::fail(std::string_view cause) {
  guarded(ngx_cycle->log, [&] { faults_.fault(cause); });
  context_.loop.counters.backends[index_of(is_primary_ ? Tier::kPrimary : Tier::kReplica)]
      .errors.add();
  close();
}

// It connects again by itself.
void PostgresConnection::close() {
  EventLoop& loop = context_.loop;
  lookup_.cancel();
  if (!is_ready()) lookup_.prefer_next_address();
  watched_.reset();
  result_.reset();
  connection_.reset();
  is_listening_ = false;
  ERR_clear_error();  // NGINX raises an alert over any OpenSSL error that libpq leaves behind
  step_ = Step::kBackingOff;
  const std::int64_t now = loop.clock.steady_ms();
  const std::int64_t back_off_ms = breaker_.open(now, loop.jitter);
  connecting_until_ms_ = back_off_ms == 0 ? now + context_.timeout_ms : 0;
  timer_.set(back_off_ms);
  context_.on_change();
  if (const Done done = std::exchange(done_, {})) done(nullptr);
}

}  // namespace edgelink
