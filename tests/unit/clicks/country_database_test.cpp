#include "nginx-module/clicks/country_database.hpp"

#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/harness/country_file.hpp"
#include "tests/harness/files.hpp"

namespace edgelink::test {
namespace {

std::string_view country_at(const CountryDatabase& database, const char* address) {
  sockaddr_in v4{.sin_family = AF_INET};
  if (inet_pton(AF_INET, address, &v4.sin_addr) == 1) {
    return database.country_of(reinterpret_cast<const sockaddr*>(&v4));
  }
  sockaddr_in6 v6{.sin6_family = AF_INET6};
  EXPECT_EQ(inet_pton(AF_INET6, address, &v6.sin6_addr), 1);
  return database.country_of(reinterpret_cast<const sockaddr*>(&v6));
}

TEST(CountryDatabase, FindsCountriesInEitherLayout) {
  const TempDir directory;
  for (const bool flat : {false, true}) {
    const CountryDatabase database(directory.write("db", country_database_bytes(203, "NZ", flat)));
    EXPECT_EQ(country_at(database, "203.0.113.7"), "NZ");
    EXPECT_EQ(country_at(database, "::ffff:203.0.113.7"), "NZ");
    EXPECT_EQ(country_at(database, "192.0.2.10"), "");
    EXPECT_EQ(country_at(database, "2001:db8::1"), "");
    const sockaddr local{.sa_family = AF_UNIX};
    EXPECT_EQ(database.country_of(&local), "");
  }
}

TEST(CountryDatabase, OutlivesItsFileBeingOverwritten) {
  const TempDir directory;
  const CountryDatabase database(directory.write("db", country_database_bytes(203, "NZ")));
  directory.write("db", "");
  EXPECT_EQ(country_at(database, "203.0.113.7"), "NZ");
}

TEST(CountryDatabase, NamesWhatIsWrongWithAFile) {
  const TempDir directory;
  const auto refuses = [](const std::string& path, const char* cause) {
    EXPECT_THAT([&] { const CountryDatabase database(path); },
                testing::ThrowsMessage<std::runtime_error>(
                    testing::AllOf(testing::HasSubstr(path), testing::HasSubstr(cause))));
  };
  refuses(directory.path("missing"), "No such file");
  refuses(directory.path(), "is not a file");
  refuses(directory.write("text", "network,country\n"), "MaxMind-format");
}

}  // namespace
}  // namespace edgelink::test
