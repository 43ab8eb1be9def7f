#include "tests/harness/wait.hpp"

#include <algorithm>
#include <stdexcept>
#include <thread>

namespace edgelink::test {

bool eventually(const std::function<bool()>& condition, std::chrono::milliseconds deadline) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  while (true) {
    const Clock::duration waited = Clock::now() - start;
    if (condition()) return true;
    if (waited >= deadline) return false;
    // Quick to notice what happens at once, and cheap while waiting for what does not.
    std::this_thread::sleep_for(std::clamp<Clock::duration>(
        waited / 5, std::chrono::milliseconds(2), std::chrono::milliseconds(100)));
  }
}

void wait_until(const std::string& what, const std::function<bool()>& condition) {
  if (!eventually(condition)) throw std::runtime_error("gave up waiting until " + what);
}

}  // namespace edgelink::test
