#include "tests/system/soak/faults.hpp"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <memory>
#include <thread>
#include <utility>

#include "nginx-module/state/state_file.hpp"
#include "tests/harness/wait.hpp"

namespace edgelink::test {
namespace {

std::function<void()> freeze_for_now(Server& server) {
  server.freeze();
  return [&server] { server.thaw(); };
}

std::function<void()> kill_for_now(auto& server) {
  server.kill();
  return [&server] { server.start(); };
}

std::function<void()> no_repair() {
  return [] {};
}

std::string state_file_of(const Edge& edge) {
  return edge.directory().path("state/state");
}

// Negative for a file that is missing or torn.
std::int64_t cursor_in(const std::string& state) {
  StateHeader header;
  if (state.size() < sizeof header) return -1;
  std::memcpy(static_cast<void*>(&header), state.data(), sizeof header);
  return header.bytes <= state.size() ? header.cursor : -1;
}

}  // namespace

Faults::Faults(Deployment& deployment, std::uint64_t seed, double longest_seconds)
    : deployment_(deployment),
      random_(seed),
      longest_seconds_(longest_seconds),
      decks_{postgres_deck(), redis_deck(), front_deck()} {
  if (tests_run_on_citus()) decks_.push_back(citus_deck());
  for (std::size_t edge = 1; edge < Deployment::kEdges; ++edge) {
    wait_until("a state to keep", [&] {
      old_states_[edge] = read_file(state_file_of(*deployment.edges[edge]));
      return cursor_in(old_states_[edge]) >= 0;
    });
  }
}

// Either connections are reset and refused, or packets vanish.
Faults::Repair Faults::cut_off(const std::vector<Relay*>& relays) {
  const bool refuse = draw(2) == 0;
  for (Relay* relay : relays) {
    refuse ? relay->cut() : relay->hold_everything();
  }
  return [relays] {
    for (Relay* relay : relays) {
      relay->resume();
    }
  };
}

// The round's other faults have begun by now, so it may have nothing but its state.
Faults::Repair Faults::restart_an_edge(State state) {
  const std::size_t index = 1 + draw(Deployment::kEdges - 1);
  Edge& edge = *deployment_.edges[index];
  forgotten_drops_ += edge.metric("edgelink_clicks_dropped_total");
  const Moment start = moment_now();
  edge.kill();
  const std::string file = state_file_of(edge);
  const std::string saved = read_file(file);
  if (state == State::kTorn) write_file(file, saved.substr(0, draw(saved.size() / 2 + 1)));
  if (state == State::kOutdated) write_file(file, std::exchange(old_states_[index], saved));
  edge.start();
  edge_restarts_.push_back({index, start, moment_now(), 0, state != State::kWhole});
  // Otherwise the next restart, which the checker does not excuse, could meet the same file.
  has_healed_ = [file, cursor = cursor_in(saved)] { return cursor_in(read_file(file)) >= cursor; };
  return no_repair();
}

// Ctrl-Z at the worst moment: the command is stopped while its write waits for a link's row, and
// the server then goes on to the log's lock. Others must get that lock before the command is
// resumed.
Faults::Repair Faults::suspend_a_command() {
  Postgres& primary = *deployment_.databases[deployment_.primary];
  const std::string host = "blocked" + std::to_string(rounds_) + ".example";
  primary.sql("INSERT INTO links (code, url) VALUES ($1, $2)",
              {"blocked" + std::to_string(rounds_), "https://" + host + "/"});
  SqlSession holder(primary.conninfo());
  holder.sql("BEGIN; UPDATE links SET title = 'held' WHERE code = 'blocked" +
             std::to_string(rounds_) + "'");
  const auto command = std::make_shared<Process>(
      Arguments{program_path(), "block", "host", host},
      ProcessOptions{
          .environment = {{"EDGELINK_POSTGRES", primary.conninfo() + " application_name=suspended"},
                          {"EDGELINK_BASE_URL", "https://s.example"}}});
  wait_until("the command waits for the row", [&] {
    const auto waits = [](Postgres& server) {
      return server.number(
                 "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' "
                 "AND (application_name = 'suspended' OR query ~ 'UPDATE.*block:')") > 0;
    };
    return !command->running() || waits(primary) ||
           std::ranges::any_of(deployment_.citus_workers,
                               [&](auto& worker) { return waits(*worker); });
  });
  if (!command->running()) throw std::runtime_error("the command ended early: " + command->err());
  command->freeze();
  holder.sql("COMMIT");
  return [command, &primary] {
    primary.sql("SET LOCAL lock_timeout = '60s'; SELECT FROM link_log_state FOR UPDATE");
    command->thaw();
    command->wait();
  };
}

// Edges keep the connections that they have for lookups, but lose those for the log.
Faults::Repair Faults::exhaust_connections() {
  Postgres& primary = *deployment_.databases[deployment_.primary];
  primary.sql("ALTER ROLE edge CONNECTION LIMIT 0");
  primary.sql(
      "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
      "WHERE usename = 'edge' AND query LIKE '%link_changes%'");
  return [&primary] { primary.sql("ALTER ROLE edge CONNECTION LIMIT -1"); };
}

Faults::Deck Faults::postgres_deck() {
  Deployment& all = deployment_;
  const auto some_replica = [this, &all] { return (all.primary + 1 + draw(2)) % all.kDatabases; };
  return {{
      {"primary killed", [&all] { return kill_for_now(*all.databases[all.primary]); }},
      {"primary failed over",
       [&all]() -> Repair {
         all.databases[all.primary]->kill();
         return [&all] { all.fail_over(); };
       }},
      {"primary frozen", [&all] { return freeze_for_now(*all.databases[all.primary]); }},
      {"primary cut off", [this, &all] { return cut_off(all.relays_to(all.primary)); }},
      {"command suspended", [this] { return suspend_a_command(); }},
      {"connections exhausted", [this] { return exhaust_connections(); }},
      {"replica killed", [=, &all] { return kill_for_now(*all.databases[some_replica()]); }},
      {"replica frozen", [=, &all] { return freeze_for_now(*all.databases[some_replica()]); }},
      {"replica cut off",
       [this, some_replica, &all] { return cut_off(all.relays_to(some_replica())); }},
      {"replica lagging",
       [=, &all]() -> Repair {
         Postgres& replica = *all.databases[some_replica()];
         replica.pause_replay();
         return [&replica] { replica.resume_replay(); };
       }},
  }};
}

Faults::Deck Faults::citus_deck() {
  const auto some_worker = [this]() -> Postgres& { return *deployment_.citus_workers.at(draw(2)); };
  return {{
      {"Citus worker killed", [=] { return kill_for_now(some_worker()); }},
      {"Citus worker frozen", [=] { return freeze_for_now(some_worker()); }},
      {"Citus workers well", no_repair},
  }};
}

Faults::Deck Faults::redis_deck() {
  Redis& redis = deployment_.redis;
  return {{
      {"Redis killed, back from its last snapshot", [&redis] { return kill_for_now(redis); }},
      {"Redis frozen", [&redis] { return freeze_for_now(redis); }},
      {"Redis cut off", [this] { return cut_off(deployment_.relays_to(Deployment::kRedis)); }},
      {"Redis well", no_repair},
      {"Redis well, snapshot taken",
       [&redis] {
         redis.save_snapshot();
         return no_repair();
       }},
  }};
}

Faults::Deck Faults::front_deck() {
  Deployment& all = deployment_;
  const auto worker_of = [this, &all](std::size_t edge) {
    const std::vector<pid_t> workers = all.edges[edge]->worker_pids();
    return workers.at(draw(workers.size()));
  };
  return {{
      // Its edge is cut off from Redis first, so that it holds more clicks than the checker
      // excuses.
      {"worker killed",
       [this, worker_of, &all]() -> Repair {
         const std::size_t edge = 1 + draw(all.kEdges - 1);
         Relay* to_redis = all.relays_from(edge)[Deployment::kRedis];
         to_redis->cut();
         const auto kill_at = std::chrono::steady_clock::now() + std::chrono::milliseconds(2500);
         return [this, &all, edge, to_redis, kill_at, worker = worker_of(edge)] {
           std::this_thread::sleep_until(kill_at);
           const Moment start = moment_now();
           all.edges[edge]->kill_worker(worker);
           worker_kills_.push_back({edge, start, moment_now(), worker});
           to_redis->resume();
         };
       }},
      {"edge killed, back from its state", [this] { return restart_an_edge(State::kWhole); }},
      {"edge killed, its state torn", [this] { return restart_an_edge(State::kTorn); }},
      {"edge killed, back from an old state", [this] { return restart_an_edge(State::kOutdated); }},
      {"worker frozen",
       [this, worker_of, &all]() -> Repair {
         const pid_t worker = worker_of(draw(all.kEdges));
         ::kill(worker, SIGSTOP);
         return [worker] { ::kill(worker, SIGCONT); };
       }},
      {"edge cut off", [this, &all] { return cut_off(all.relays_from(draw(all.kEdges))); }},
      {"service killed", [&all] { return kill_for_now(*all.services.back()); }},
      {"service frozen",
       [this, &all] { return freeze_for_now(*all.services[draw(all.kServices)]); }},
      {"service cut off",
       [this, &all] { return cut_off(all.relays_from(all.kEdges + draw(all.kServices))); }},
      {"edges and services well", no_repair},
  }};
}

void Faults::run_round() {
  const auto pause = [this](double shortest, double longest) {
    const double seconds = std::uniform_real_distribution(shortest, longest)(random_);
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
  };
  std::printf("%7.1f s", moment_now());
  std::vector<const Fault*> dealt;
  for (Deck& deck : decks_) {
    const std::size_t place = deck.dealt++ % deck.faults.size();
    if (place == 0) std::shuffle(deck.faults.begin(), deck.faults.end(), random_);
    std::printf(" | %s", deck.faults[place].name.c_str());
    dealt.push_back(&deck.faults[place]);
  }
  std::printf("\n");
  std::fflush(stdout);
  std::vector<Repair> repairs;
  repairs.reserve(dealt.size());
  for (const Fault* fault : dealt) {
    repairs.push_back(fault->start());
  }
  pause(0.5, longest_seconds_);
  // Backwards, so that a restarted service meets databases that are still broken.
  for (; !repairs.empty(); repairs.pop_back()) {
    repairs.back()();
  }
  pause(0.3, longest_seconds_ / 2 + 0.3);
  deployment_.wait_for_replicas();
  if (has_healed_) wait_until("the state is up to date", std::exchange(has_healed_, {}));
  ++rounds_;
}

bool Faults::has_dealt_every_fault() const {
  return std::all_of(decks_.begin(), decks_.end(),
                     [](const Deck& deck) { return deck.dealt >= deck.faults.size(); });
}

}  // namespace edgelink::test
