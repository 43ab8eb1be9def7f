// Usage: bench_link_policy SETTINGS_FILE COUNT
// Prints the nanoseconds that the link policy takes for an ordinary target, and then for a code.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "create-service/abuse/abuse_policy.hpp"
#include "create-service/base/crypto.hpp"
#include "tools/wiring/service.hpp"

namespace {

// The best of three, over distinct inputs so that the blocklist's memory is not warm for them.
template <typename Check>
double nanoseconds_each(const std::vector<std::string>& inputs, Check refuses) {
  std::chrono::duration<double, std::nano> best = std::chrono::hours(1);
  for (int round = 0; round < 3; ++round) {
    const auto start = std::chrono::steady_clock::now();
    if (std::any_of(inputs.begin(), inputs.end(), refuses)) std::abort();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count() / static_cast<double>(inputs.size());
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape)
int main(int count, char** arguments) {
  using namespace edgelink;
  if (count != 3) return 2;
  Service service(load_settings(all_settings(), arguments[1]));
  const LinkPolicy& policy = service.policy();
  std::vector<std::string> codes(std::stoul(arguments[2]));
  std::vector<std::string> urls;
  urls.reserve(codes.size());
  for (std::string& code : codes) {
    code = random_text(9);
    urls.push_back("https://www.site" + code + ".example/articles/2030/a-title-of-some-words?");
    urls.back() += "utm_source=newsletter&id=" + code;
  }
  std::string target;
  const double per_target = nanoseconds_each(
      urls, [&](const std::string& url) { return policy.check_target(url, target).has_value(); });
  const double per_code = nanoseconds_each(codes, [&](const std::string& code) {
    return policy.check_code(code, CodeOrigin::kImport).has_value();
  });
  std::printf("%.0f %.0f\n", per_target, per_code);
}
