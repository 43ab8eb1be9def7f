#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "tests/system/soak/deployment.hpp"
#include "tests/system/soak/history.hpp"

namespace edgelink::test {

// Visitors, scanners, API clients, imports and an observer, on threads of their own, writing down
// all that they see.
class Traffic {
 public:
  Traffic(Deployment& deployment, std::uint64_t seed);

  // These three may be called at any time.
  void import_link(bool lists_code);
  void create_link(bool alias, std::size_t first_service);
  Response visit(std::size_t link, std::size_t edge);

  void start(double visits_per_second);
  void stop() { threads_.clear(); }
  void read_edges();

  // Only while stopped.
  History& history() { return history_; }

 private:
  using Random = std::mt19937_64;

  void repeat(double per_second, std::function<void(Random&)> step);
  std::size_t pick_link(Random& random);
  void scan(std::size_t edge, Random& random);
  void acknowledge_create(std::size_t link, const std::string& code);
  void disable_link(std::size_t link, std::size_t first_service);
  void edit_link(std::size_t link, std::size_t first_service);
  void ask_for_proof(Random& random);
  Response write(Request request, std::size_t first_service);
  void measure_memory();

  Deployment& deployment_;
  std::uint64_t seed_;
  std::string key_;
  std::vector<std::pair<std::string, pid_t>> survivors_;
  std::mutex mutex_;
  History history_;
  std::vector<std::size_t> created_;
  std::vector<std::size_t> changed_;
  std::vector<std::jthread> threads_;
};

}  // namespace edgelink::test
