#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "tests/harness/mock_server.hpp"

namespace edgelink::test {

// A vendor's purge API over TLS on loopback. It refuses what the vendor documents that it refuses:
// another method, path, credential, content type or body, and too large a batch.
class MockCdn {
 public:
  static constexpr const char* kSecret = "the-right-secret";

  explicit MockCdn(std::string kind);

  // The service's [[cdn]] table for it. More keys may be appended.
  std::string settings(const std::string& secret = kSecret) const;

  // Answers so many accepted calls from now with this instead.
  void interrupt_with(const Response& response, std::size_t after_calls = 0);
  // Lower than the vendor's documented limit.
  std::atomic<std::size_t> batch_limit = 1'000'000;
  // Refuses every call that has this code's tag.
  void always_refuse(const std::string& code);
  // Whether CloudFront reports its invalidations as completed.
  std::atomic<bool> completes = true;

  // The tags of each accepted call.
  std::vector<std::vector<std::string>> calls() const;
  std::size_t purges_of(const std::string& code, const std::string& domain = {}) const;
  std::size_t refusals() const { return refusals_; }

 private:
  using Tags = std::vector<std::string>;

  Response answer(const Request& request);
  Response cloudflare(const Request& request, Tags& tags) const;
  Response fastly(const Request& request, Tags& tags) const;
  Response bunny(const Request& request, Tags& tags) const;
  Response webhook(const Request& request, Tags& tags) const;
  Response cloudfront(const Request& request, Tags& tags);
  bool is_refused(const Tags& tags, std::size_t documented_limit) const;

  const std::string kind_;
  mutable std::mutex mutex_;
  std::vector<Tags> calls_;
  std::map<std::size_t, std::deque<Response>> interruptions_;
  std::set<std::string> caller_references_;
  std::string refused_tag_;
  std::atomic<std::size_t> refusals_ = 0;
  MockServer server_;
};

}  // namespace edgelink::test
