#include "nginx-module/cache/domain_table.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

namespace edgelink {
namespace {

TEST(DomainTable, KeepsItsCopyWhileTheSharedListIsHalfWritten) {
  std::vector<std::byte> memory(DomainTable::kBytes);
  DomainTable writer(memory);
  DomainTable reader(memory);
  EXPECT_FALSE(reader.refresh());
  ASSERT_TRUE(writer.publish("a.example a.example t   \n"));
  ASSERT_TRUE(reader.refresh());

  writer.publish("b.example b.example f   \n");
  std::ranges::fill(std::span(memory).subspan(16, 4), std::byte{'x'});
  EXPECT_TRUE(reader.refresh());
  EXPECT_TRUE(reader.of_host("a.example").domain->ignores_case);
  EXPECT_FALSE(DomainTable(memory).refresh());

  writer.publish("b.example b.example f   \n");
  ASSERT_TRUE(reader.refresh());
  EXPECT_EQ(reader.of_host("a.example").domain, nullptr);
  EXPECT_EQ(reader.of_host("b.example").domain->key, "b.example");
}

TEST(DomainTable, GivesEachHostItsOwnDomainOrNone) {
  std::vector<std::byte> memory(DomainTable::kBytes);
  DomainTable table(memory);
  EXPECT_FALSE(table.publish(std::string(kMaxDomainListBytes + 1, 'x')));
  table.publish(
      "s.example  f https://example.com/ javascript:x \n"
      "go.example go.example t  https://example.com/404 https://example.com/410\n"
      "www.s.example www.s.example f   \n"
      "former.example \n"
      "also.example go.example\n");
  ASSERT_TRUE(table.refresh());
  for (const char* host : {"s.example", "former.example", "www.former.example", "localhost", "",
                           "edge-1", "192.0.2.1", "[::1]", "[::ffff:192.0.2.1]"}) {
    ASSERT_NE(table.of_host(host).domain, nullptr) << host;
    EXPECT_EQ(table.of_host(host).domain->root_url, "https://example.com/") << host;
    EXPECT_EQ(table.of_host(host).domain->not_found_url, "") << host;
  }
  for (const char* host : {"go.example", "www.go.example", "also.example"}) {
    ASSERT_NE(table.of_host(host).domain, nullptr) << host;
    EXPECT_EQ(table.of_host(host).domain->key, "go.example") << host;
    EXPECT_EQ(table.of_host(host).domain->expired_url, "https://example.com/410") << host;
  }
  EXPECT_EQ(table.of_host("www.s.example").domain->key, "www.s.example");
  for (const char* host : {"new.example", "x.go.example", "www.www.go.example", "www.localhost",
                           "192.0.2.1.example"}) {
    EXPECT_EQ(table.of_host(host).domain, nullptr) << host;
  }
}

}  // namespace
}  // namespace edgelink
