#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tests/harness/stack.hpp"

namespace edgelink::test {

// Runs a file of lua-free-conf/, changing only the paths, ports and hosts that it names.
class ShippedConfiguration : public StackTest {
 protected:
  void load(const std::string& name);

  Response visit(const std::string& path, const Headers& headers = {}) const;
  std::string access_log() const;

  std::string folder = source_path("lua-free-conf");
  // Applied to the file before the usual changes.
  std::vector<std::pair<std::string, std::string>> changes;
  TempDir files;
  const std::uint16_t http_port = free_port();
  const std::uint16_t https_port = free_port();
  const std::uint16_t inner_port = free_port();
  const std::uint16_t metrics_port = free_port();
  std::string origin;  // where visitors come in
  std::optional<Edge> shipped;
};

}  // namespace edgelink::test
