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
  ASSERT_TRUE(writer.publish("a.example f t\n"));
  ASSERT_TRUE(reader.refresh());

  writer.publish("b.example f f\n");
  std::ranges::fill(std::span(memory).subspan(16, 4), std::byte{'x'});
  EXPECT_TRUE(reader.refresh());
  EXPECT_TRUE(reader.of_host("a.example").ignores_case);
  EXPECT_FALSE(DomainTable(memory).refresh());

  writer.publish("b.example f f\n");
  ASSERT_TRUE(reader.refresh());
  EXPECT_EQ(reader.of_host("a.example").key, "");
  EXPECT_EQ(reader.of_host("b.example").key, "b.example");
}

TEST(DomainTable, HoldsTheMostDomainsWithTheLongestNames) {
  std::vector<std::byte> memory(DomainTable::kBytes);
  DomainTable table(memory);
  std::string list;
  std::string host;
  for (std::size_t i = 0; i < kMaxDomains; ++i) {
    host = std::to_string(i);
    host.resize(kMaxDomainBytes, 'x');
    list += host + " f f\n";
  }
  ASSERT_TRUE(table.publish(list));
  EXPECT_FALSE(table.publish(list + host + " f f\n"));
  ASSERT_TRUE(table.refresh());
  EXPECT_EQ(table.of_host(host).key, host);
}

}  // namespace
}  // namespace edgelink
