#include "create-service/postgres/postgres.hpp"

#include <optional>

#include "common/redis_claim.hpp"
#include "create-service/base/log.hpp"
#include "create-service/base/problem.hpp"
#include "create-service/postgres/postgres_pool.hpp"
#include "create-service/postgres/postgres_socket.hpp"

namespace edgelink {
namespace {

using LibpqText = std::unique_ptr<char, void (*)(void*)>;

void append_copy_value(std::string& data, std::string_view text) {
  constexpr std::string_view kSpecial = "\\\t\n\r";
  constexpr std::string_view kEscapes = "\\tnr";
  for (const char c : text) {
    if (c == '\\' || c == '\t' || c == '\n' || c == '\r') {
      data.append({'\\', kEscapes[kSpecial.find(c)]});
    } else {
      data += c;
    }
  }
}

Result checked_outcome(PostgresSocket& socket) {
  Result result = socket.finish_statement();
  socket.check(result);
  return result;
}

}  // namespace

Connection::Connection(PostgresPool& pool, std::unique_ptr<PostgresSocket> socket)
    : pool_(pool), socket_(std::move(socket)) {}

Connection::Connection(Connection&&) noexcept = default;

Connection::~Connection() {
  if (socket_) pool_.give_back(std::move(socket_));
}

void Connection::set_timeout(Duration timeout) {
  socket_->set_timeout(timeout);
}

Result Connection::query(const std::string& sql, const Params& params) {
  socket_->send(sql, params);
  return checked_outcome(*socket_);
}

std::vector<Result> Connection::batch(const std::vector<Statement>& statements) {
  PGconn* connection = socket_->native();
  socket_->check_sent(PQenterPipelineMode(connection));
  std::vector<std::string> new_names;
  new_names.reserve(statements.size());
  for (const Statement& statement : statements) {
    new_names.push_back(socket_->send_in_pipeline(statement));
  }
  socket_->check_sent(PQpipelineSync(connection));

  std::vector<Result> results;
  results.reserve(statements.size());
  for (std::size_t i = 0; i < statements.size(); ++i) {
    results.push_back(new_names[i].empty()
                          ? socket_->finish_statement()
                          : socket_->finish_first_use(statements[i].sql, new_names[i]));
  }
  // The commit happens at the sync, and can fail too.
  std::optional<Result> last = socket_->next_result();
  if (last && PQresultStatus(last->native()) != PGRES_PIPELINE_SYNC) {
    results.push_back(*last);
    socket_->finish_statement();
    last = socket_->next_result();
  }
  socket_->check_sent(last ? PQexitPipelineMode(connection) : 0);
  for (const Result& result : results) {
    socket_->check(result);
  }
  return results;
}

void Connection::run_script(const std::string& sql) {
  socket_->send_script(sql);
  checked_outcome(*socket_);
}

void Connection::stream(const std::string& sql, const Params& params,
                        const std::function<void(const Row&)>& on_row) {
  socket_->send(sql, params);
  PQsetSingleRowMode(socket_->native());
  while (const std::optional<Result> result = socket_->next_result()) {
    if (PQresultStatus(result->native()) != PGRES_SINGLE_TUPLE) {
      socket_->finish_statement();
      socket_->check(*result);
      return;
    }
    on_row((*result)[0]);
  }
}

std::int64_t Connection::copy_in(const std::string& sql,
                                 const std::function<std::string_view()>& next_chunk) {
  // libpq moves all that is unsent after each partial write, so large pieces cost quadratic time.
  constexpr std::size_t kPieceBytes = 128 * 1024;
  run_script(sql);
  for (std::string_view chunk = next_chunk(); !chunk.empty(); chunk = next_chunk()) {
    for (std::size_t at = 0; at < chunk.size(); at += kPieceBytes) {
      const std::string_view piece = chunk.substr(at, kPieceBytes);
      socket_->check_sent(
          PQputCopyData(socket_->native(), piece.data(), static_cast<int>(piece.size())));
      socket_->flush();
    }
  }
  socket_->check_sent(PQputCopyEnd(socket_->native(), nullptr));
  return checked_outcome(*socket_).affected();
}

std::int64_t Connection::copy_in(const std::string& sql, std::string_view data) {
  return copy_in(sql, [&data] { return std::exchange(data, {}); });
}

std::string Connection::identifier(std::string_view name) const {
  const LibpqText quoted(PQescapeIdentifier(socket_->native(), name.data(), name.size()),
                         PQfreemem);
  if (!quoted) throw Problem(400, "a name in SQL must be valid UTF-8");
  return quoted.get();
}

std::string Connection::literal(std::string_view text) const {
  const LibpqText quoted(PQescapeLiteral(socket_->native(), text.data(), text.size()), PQfreemem);
  if (!quoted) throw Problem(400, "text in SQL must be valid UTF-8");
  return quoted.get();
}

std::string Connection::password_verifier(const std::string& role,
                                          const std::string& password) const {
  const LibpqText verifier(
      PQencryptPasswordConn(socket_->native(), password.c_str(), role.c_str(), "scram-sha-256"),
      PQfreemem);
  if (!verifier) throw std::runtime_error(PQerrorMessage(socket_->native()));
  return verifier.get();
}

std::int64_t Connection::address() const {
  const PGconn* connection = socket_->native();
  return postgres_address(std::string(PQhost(connection)) + ":" + PQport(connection),
                          PQdb(connection));
}

bool Connection::uses_tls() const {
  return PQsslInUse(socket_->native()) != 0;
}

void append_copy_row(std::string& data, std::initializer_list<Param> values) {
  for (const Param& value : values) {
    if (value.text()) {
      append_copy_value(data, *value.text());
    } else {
      data += "\\N";
    }
    data += '\t';
  }
  data.back() = '\n';
}

Transaction::Transaction(Connection& connection, const std::string& begin)
    : connection_(connection) {
  connection_.run_script(begin);
}

Transaction::~Transaction() {
  try {
    if (open_) connection_.run_script("ROLLBACK");
  } catch (const std::exception& error) {
    // The pool will close the connection, which rolls back too.
    log_debug("rollback failed", {{"error", error.what()}});
  }
}

void Transaction::commit() {
  open_ = false;
  const Result result = connection_.query("COMMIT");
  // After a failed statement, COMMIT "succeeds" by rolling back.
  if (std::string_view(PQcmdStatus(const_cast<PGresult*>(result.native()))) != "COMMIT") {
    throw SqlError("PostgreSQL: the transaction failed earlier and was rolled back", "25P02");
  }
}

Database::Database(const Settings& settings) : pool_(std::make_unique<PostgresPool>(settings)) {}

Database::~Database() = default;

Connection Database::connection() {
  return {*pool_, pool_->take()};
}

void Database::interrupt() {
  pool_->interrupt();
}

}  // namespace edgelink
