// Prints the commands that put the first COUNT synthetic links into Redis, for `redis-cli --pipe`.

#include <iostream>
#include <string>

#include "common/link_record.hpp"
#include "common/redis_keys.hpp"
#include "tests/bench/workload.hpp"

int main(int argc, char** argv) {
  using namespace edgelink;
  if (argc != 3) {
    std::cerr << "usage: bench_records COUNT DATABASE_ID\n";
    return 2;
  }
  std::ios::sync_with_stdio(false);
  const std::uint64_t count = std::stoull(argv[1]);
  const std::int64_t database_id = std::stoll(argv[2]);
  for (std::uint64_t number = 0; number < count; ++number) {
    const std::string code = test::code_of(number);
    const std::string target = test::target_of(code);
    const LinkKey key{.code = code};
    std::cout << "*3\r\n$3\r\nSET\r\n";
    for (const std::string& word :
         {redis_link_key(key), encode_record(key, {{.target = target}, database_id})}) {
      std::cout << '$' << word.size() << "\r\n" << word << "\r\n";
    }
  }
}
