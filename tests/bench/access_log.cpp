// Prints a combined access log of Zipf requests for the synthetic links, 1,000 a second.

#include <array>
#include <cstdio>
#include <ctime>
#include <string>

#include "tests/bench/workload.hpp"

int main(int argc, char** argv) {
  using namespace edgelink::test;
  if (argc != 5) {
    std::fputs("usage: bench_access_log LINKS REQUESTS EXPONENT AGENT\n", stderr);
    return 2;
  }
  Zipf zipf(std::stoull(argv[1]), std::stod(argv[3]));
  const std::int64_t requests = std::stoll(argv[2]);
  std::array<char, 32> time_text{};
  for (std::int64_t i = 0; i < requests; ++i) {
    if (i % 1000 == 0) {
      const std::time_t time = 1'900'000'000 + i / 1000;
      std::strftime(time_text.data(), time_text.size(), "%d/%b/%Y:%T +0000", std::gmtime(&time));
    }
    std::printf("192.0.2.%d - - [%s] \"GET /%s HTTP/1.1\" 302 0 \"-\" \"%s\"\n",
                static_cast<int>(i % 250), time_text.data(), code_of(zipf()).c_str(), argv[4]);
  }
}
