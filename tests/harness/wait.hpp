#pragma once

#include <chrono>
#include <functional>
#include <string>

namespace edgelink::test {

// The longest that anything is waited for. Only a failing test waits so long.
inline constexpr std::chrono::milliseconds kPatience = std::chrono::seconds(60);

// Polls until `condition` holds; false if it still does not at the deadline.
//   ASSERT_TRUE(eventually([&] { return edge.get("/promo").status == 410; }));
[[nodiscard]] bool eventually(const std::function<bool()>& condition,
                              std::chrono::milliseconds deadline = kPatience);

// The same, but throws std::runtime_error naming `what`, which fails the test.
void wait_until(const std::string& what, const std::function<bool()>& condition);

}  // namespace edgelink::test
