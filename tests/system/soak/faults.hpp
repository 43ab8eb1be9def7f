#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "tests/system/soak/deployment.hpp"
#include "tests/system/soak/history.hpp"

namespace edgelink::test {

// Breaks a deployment in rounds. A round draws one fault each for PostgreSQL, for Redis, and for
// the edges and services, from three shuffled decks; so faults overlap, and all get their turn.
// On Citus, PostgreSQL is the coordinator, and a fourth deck is for its workers.
// The first edge and the first service are never killed, so that a leak can add up in them.
class Faults {
 public:
  Faults(Deployment& deployment, std::uint64_t seed, double longest_seconds);

  // Starts the faults, waits, and repairs them.
  void run_round();
  bool has_dealt_every_fault() const;

  const std::vector<EdgeEvent>& worker_kills() const { return worker_kills_; }
  const std::vector<EdgeEvent>& edge_restarts() const { return edge_restarts_; }
  // The clicks that edges had reported lost when a restart reset their counters.
  double forgotten_drops() const { return forgotten_drops_; }
  std::size_t rounds() const { return rounds_; }

 private:
  using Repair = std::function<void()>;

  struct Fault {
    std::string name;
    std::function<Repair()> start;
  };

  struct Deck {
    std::vector<Fault> faults;
    std::size_t dealt = 0;
  };

  Deck postgres_deck();
  Deck citus_deck();
  Deck redis_deck();
  Deck front_deck();
  Repair cut_off(const std::vector<Relay*>& relays);
  enum class State { kWhole, kTorn, kOutdated };
  Repair restart_an_edge(State state);
  Repair suspend_a_command();
  Repair exhaust_connections();
  std::size_t draw(std::size_t count) { return random_() % count; }

  Deployment& deployment_;
  std::mt19937_64 random_;
  double longest_seconds_;
  std::vector<Deck> decks_;
  std::vector<EdgeEvent> worker_kills_;
  std::vector<EdgeEvent> edge_restarts_;
  std::array<std::string, Deployment::kEdges> old_states_;
  // What the round waits for once all is repaired.
  std::function<bool()> has_healed_;
  double forgotten_drops_ = 0;
  std::size_t rounds_ = 0;
};

}  // namespace edgelink::test
