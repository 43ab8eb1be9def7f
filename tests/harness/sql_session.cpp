#include <libpq-fe.h>

#include <stdexcept>

#include "tests/harness/postgres.hpp"

namespace edgelink::test {

SqlSession::SqlSession(const std::string& conninfo)
    : connection_(PQconnectdb(conninfo.c_str()), PQfinish) {
  if (PQstatus(connection_.get()) != CONNECTION_OK) {
    throw std::runtime_error(PQerrorMessage(connection_.get()));
  }
  PQsetNoticeProcessor(connection_.get(), [](void*, const char*) {}, nullptr);
}

Rows SqlSession::sql(const std::string& statement, const Row& parameters) {
  PGconn* connection = connection_.get();
  if (PQstatus(connection) != CONNECTION_OK) PQreset(connection);
  std::vector<const char*> values;
  for (const std::string& parameter : parameters) {
    values.push_back(parameter.c_str());
  }
  const std::unique_ptr<PGresult, decltype(&PQclear)> result(
      values.empty() ? PQexec(connection, statement.c_str())
                     : PQexecParams(connection, statement.c_str(), static_cast<int>(values.size()),
                                    nullptr, values.data(), nullptr, nullptr, 0),
      PQclear);
  const ExecStatusType status = PQresultStatus(result.get());
  if (status != PGRES_TUPLES_OK && status != PGRES_COMMAND_OK) {
    throw std::runtime_error(PQerrorMessage(connection) + ("in: " + statement));
  }
  Rows rows(PQntuples(result.get()));
  for (int row = 0; row < PQntuples(result.get()); ++row) {
    for (int column = 0; column < PQnfields(result.get()); ++column) {
      rows[row].emplace_back(PQgetvalue(result.get(), row, column));
    }
  }
  return rows;
}

std::string SqlSession::value(const std::string& statement, const Row& parameters) {
  const Rows rows = sql(statement, parameters);
  return rows.empty() ? "" : rows[0].at(0);
}

int SqlSession::take_notifications() {
  sql("SELECT 1");  // the server sends those of earlier commits before it answers
  int count = 0;
  for (; PGnotify* notification = PQnotifies(connection_.get()); ++count) {
    PQfreemem(notification);
  }
  return count;
}

}  // namespace edgelink::test
