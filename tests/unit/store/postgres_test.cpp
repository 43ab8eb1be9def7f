#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/text.hpp"
#include "create-service/postgres/postgres.hpp"
#include "tests/harness/postgres.hpp"
#include "tests/harness/wait.hpp"
#include "tests/unit/settings.hpp"
#include "tools/wiring/service.hpp"

namespace edgelink {
namespace {

class PostgresClient : public ::testing::Test {
 protected:
  static Settings settings(const std::string& conninfo, const std::string& timeout) {
    return parse_settings("postgres = '" + conninfo + " connect_timeout=60'\n" +
                          "postgres_connections = 2\npostgres_timeout = '" + timeout + "'");
  }

  std::int64_t rows_kept() { return server.number("SELECT count(*) FROM kept"); }

  void SetUp() override {
    server.sql("CREATE TABLE kept (n int UNIQUE DEFERRABLE INITIALLY DEFERRED, t text)");
  }

  test::Postgres server{
      {.migrated = false, .settings = "timezone = 'Asia/Kathmandu'\ndatestyle = 'German'"}};
  Service service{settings(server.conninfo(), "60s")};
  Database& database = service.database();
};

TEST_F(PostgresClient, ValuesSurviveTheRoundTrip) {
  const std::vector<std::string> texts{"", "NULL", "a,b", "\"\\{}", " é\n", "'; DROP TABLE kept"};
  const std::string bytes("\0\xff\\", 3);
  const Time time = *parse_rfc3339("1901-02-03T04:05:06.000007Z");
  const Result result = database.query(
      "SELECT $1::text[], $2::bytea, $3::timestamptz AS at, $4::bigint, $5::boolean, $6::text, "
      "$7::interval = '1.5 s', ($8::int[])[2], (($9::text[])[1])::text[]",
      {texts, Bytes{bytes}, time, INT64_MIN, true, std::nullopt, Duration(1500),
       std::vector<std::optional<int>>{1, std::nullopt},
       std::vector<std::vector<std::string>>{texts, {}}});
  const Row row = result[0];
  EXPECT_EQ(row.text_list(0), texts);
  EXPECT_EQ(row.text(1), "\\x" + to_hex(bytes));
  EXPECT_TRUE(row.time("at") == time);
  EXPECT_EQ(row.integer(3), INT64_MIN);
  EXPECT_TRUE(row.boolean(4));
  EXPECT_FALSE(row.optional_text(5));
  EXPECT_TRUE(row.boolean(6));
  EXPECT_TRUE(row.is_null(7));
  EXPECT_EQ(row.text_list(8), texts);
  EXPECT_THROW(row.integer(7), std::logic_error);
  EXPECT_THROW(database.query("SELECT $1", {bytes}), Problem);
}

TEST_F(PostgresClient, WritesAreAllOrNothing) {
  Connection connection = database.connection();
  const Statement insert{"INSERT INTO kept VALUES ($1)", {1}};
  EXPECT_THROW(connection.batch({insert, {"SELECT 1 / 0"}, insert}), SqlError);
  EXPECT_THROW(connection.batch({insert, insert}), SqlError) << "only the commit fails";
  {
    const Transaction abandoned(connection);
    connection.batch({insert});
  }
  Transaction spoilt(connection);
  connection.batch({insert});
  EXPECT_THROW(connection.query("SELECT 1 / 0"), SqlError);
  EXPECT_THROW(spoilt.commit(), SqlError);
  EXPECT_EQ(rows_kept(), 0);

  EXPECT_EQ(connection.batch({insert, {"SELECT 7"}})[1][0].integer(0), 7);
  EXPECT_EQ(rows_kept(), 1);
}

TEST_F(PostgresClient, AStatementIsPreparedOnceWhateverFailsAroundIt) {
  Connection connection = database.connection();
  const auto insert = [](int n) { return Statement{"INSERT INTO later VALUES ($1)", {n}, true}; };
  const auto is_about = [](const char* cause) {
    return ::testing::ThrowsMessage<SqlError>(::testing::HasSubstr(cause));
  };
  EXPECT_THAT([&] { connection.batch({insert(1)}); }, is_about("does not exist"));
  server.sql("CREATE TABLE later (n int CHECK (n > 0))");
  EXPECT_THAT([&] { connection.batch({{"SELECT 1 / 0"}, insert(1)}); }, is_about("by zero"));
  EXPECT_THAT([&] { connection.batch({insert(0)}); }, is_about("check constraint"));
  connection.batch({insert(1), insert(2)});
  server.sql("ALTER TABLE later ADD other text");
  connection.batch({insert(4)});
  EXPECT_EQ(server.number("SELECT sum(n) FROM later"), 7);
  EXPECT_EQ(connection.query("SELECT count(*) FROM pg_prepared_statements")[0].integer(0), 1);
}

TEST_F(PostgresClient, NothingIsPreparedBehindAPooler) {
  const test::PgBouncer pooler(server);
  Database pooled(settings(pooler.conninfo(), "60s"));
  const Statement count{"SELECT count(*) FROM pg_prepared_statements", {}, true};
  EXPECT_EQ(pooled.connection().batch({count})[0][0].integer(0), 0);
  EXPECT_EQ(database.connection().batch({count})[0][0].integer(0), 1);
}

TEST_F(PostgresClient, TurnsOffTheJitCompilerUnlessThatWouldLeakThroughAPooler) {
  server.sql(
      "DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET jit = on', current_database()); END $$");
  const test::PgBouncer pooler(server);
  for (const auto& [conninfo, jit] :
       {std::pair{server.conninfo(), "off"}, std::pair{pooler.conninfo(), "on"}}) {
    Database opened(settings(conninfo, "60s"));
    EXPECT_EQ(opened.query("SHOW jit")[0].text(0), jit);
  }
}

TEST_F(PostgresClient, CopiesAndStreamsMoreThanASocketHolds) {
  const std::string text = "\t\\N\r\n" + std::string(4000, 'x');
  std::string data;
  for (int n = 0; n < 2000; ++n) {
    append_copy_row(data, {n, text});
  }
  Connection connection = database.connection();
  EXPECT_THROW(connection.copy_in("COPY kept FROM STDIN", "no number\t\n" + data), SqlError);
  EXPECT_EQ(connection.copy_in("COPY kept FROM STDIN", data), 2000);

  int matching = 0;
  const auto count = [&](const Row& row) { matching += row.text(0) == text ? 1 : 0; };
  connection.stream("SELECT t FROM kept WHERE n >= $1", {500}, count);
  EXPECT_EQ(matching, 1500);
  EXPECT_THROW(connection.stream("SELECT 1 / (1000 - n) FROM kept", {}, count), SqlError);
  EXPECT_EQ(connection.query("SELECT 7")[0].integer(0), 7);
}

TEST_F(PostgresClient, ALateAnswerNeverReachesTheNextCaller) {
  const auto give_up = [](const Row&) { throw std::range_error("enough"); };
  EXPECT_THROW(database.connection().stream("SELECT generate_series(1, 9)", {}, give_up),
               std::range_error);
  EXPECT_EQ(database.query("SELECT 70")[0].integer(0), 70);
  {
    Connection connection = database.connection();
    connection.set_timeout(Duration(50));
    EXPECT_THROW(connection.query("SELECT pg_sleep(1000)"), Unavailable);
  }
  EXPECT_EQ(database.query("SELECT 71")[0].integer(0), 71);
  EXPECT_TRUE(test::eventually([&] {
    return server.number("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'") == 0;
  })) << "the server should drop the abandoned statement";
}

TEST_F(PostgresClient, ThePoolIsBoundedAndSurvivesARestart) {
  Service impatient(settings(server.conninfo(), "100ms"));
  Database& pool = impatient.database();
  std::vector<Connection> held;
  test::wait_until("the pool is in use", [&] {
    try {
      held.push_back(pool.connection());
    } catch (const Unavailable&) {
      return false;
    }
    return held.size() == 2;
  });
  EXPECT_THAT([&] { pool.connection(); },
              ::testing::ThrowsMessage<Unavailable>(::testing::HasSubstr("busy")));

  database.query("SELECT");
  server.stop();
  server.start();
  EXPECT_EQ(database.query("SELECT 7")[0].integer(0), 7);
}

}  // namespace
}  // namespace edgelink
