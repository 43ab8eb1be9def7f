#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "tests/harness/wait.hpp"
#include "tests/system/soak/checker.hpp"
#include "tests/system/soak/faults.hpp"
#include "tests/system/soak/traffic.hpp"

namespace edgelink::test {
namespace {

constexpr std::size_t kRoundsBeforeBackup = 5;

// scripts/soak sets these.
std::uint64_t soak_setting(const char* variable, std::uint64_t fallback) {
  const char* const value = std::getenv(variable);
  return value != nullptr ? std::stoull(value) : fallback;
}

void wait_until_edges_know_everything(Traffic& traffic) {
  const Moment now = moment_now();
  wait_until("every edge has caught up with the log", [&] {
    std::vector<EdgeReading>& readings = traffic.history().readings;
    const auto before = static_cast<long>(readings.size());
    traffic.read_edges();
    return std::count_if(readings.begin() + before, readings.end(), [&](const EdgeReading& each) {
             return each.applied_through > now;
           }) == Deployment::kEdges;
  });
}

// With no reload or restart, writes must work again and every link must get a real answer.
void expect_recovery(Traffic& traffic) {
  const History& history = traffic.history();
  for (std::size_t service = 0; service < Deployment::kServices; ++service) {
    wait_until("a create works again", [&] {
      traffic.create_link(false, service);
      return history.links.back().create.acknowledged != kNever;
    });
  }
  wait_until_edges_know_everything(traffic);
  for (std::size_t link = 0; link < history.links.size(); ++link) {
    if (history.links[link].create.acknowledged == kNever) continue;
    wait_until("an edge answers for " + history.links[link].code,
               [&] { return traffic.visit(link, link % Deployment::kEdges).status != 503; });
  }
}

std::multimap<std::string, StoredLink> stored_links(Deployment& deployment) {
  std::multimap<std::string, StoredLink> links;
  for (const Row& row : deployment.databases[deployment.primary]->sql(
           "SELECT split_part(url, '?', 1), code, disabled_at IS NOT NULL, url FROM links")) {
    links.insert({row[0], {row[1], row[2] == "t", row[3]}});
  }
  return links;
}

// The states, Redis and the first edge's zone all hold changes that the backup lacks.
void visit_after_restore(Deployment& deployment, Traffic& traffic,
                         std::unique_ptr<Postgres> backup) {
  History& history = traffic.history();
  deployment.restore(std::move(backup));
  history.restored = stored_links(deployment);
  wait_until_edges_know_everything(traffic);
  std::deque<SoakVisit> earlier = std::exchange(history.visits, {});
  for (std::size_t link = 0; link < history.links.size(); ++link) {
    if (history.links[link].create.acknowledged == kNever) continue;
    for (std::size_t edge = 0; edge < Deployment::kEdges; ++edge) {
      wait_until("an edge answers for " + history.links[link].code,
                 [&] { return traffic.visit(link, edge).status != 503; });
    }
  }
  history.visits_after_restore = std::exchange(history.visits, std::move(earlier));
}

ClickAccount account_for_clicks(Deployment& deployment) {
  Postgres& primary = *deployment.databases[deployment.primary];
  deployment.wait_for_clicks();
  ClickAccount account{
      .counted = primary.number("SELECT coalesce(sum(clicks + bots), 0) FROM click_totals"),
      .reported_lost = std::lround(deployment.services[0]->metric("edgelink_clicks_lost_total"))};
  for (const auto& edge : deployment.edges) {
    account.reported_lost += std::lround(edge->metric("edgelink_clicks_dropped_total"));
  }
  return account;
}

void print_summary(const History& history, const Verdict& verdict, std::size_t rounds) {
  std::map<std::string, std::size_t> counts;
  for (const SoakVisit& visit : history.visits) {
    ++counts["answers " + std::to_string(visit.status) + " from " + visit.source];
  }
  for (const SoakLink& link : history.links) {
    ++counts[link.create.acknowledged != kNever ? "creates acknowledged"
                                                : "creates refused or in doubt"];
    if (link.disable.acknowledged != kNever) ++counts["disables acknowledged"];
    counts["edits acknowledged"] += std::ranges::count_if(
        link.edits, [](const Edit& edit) { return edit.acknowledged != kNever; });
  }
  counts["clicks sent"] = verdict.clicks_sent;
  counts["clicks counted"] = history.clicks.counted;
  counts["clicks reported lost"] = history.clicks.reported_lost;
  counts["clicks that died with a worker"] = verdict.clicks_unexplained;
  counts["visits after an edit was applied"] = verdict.visits_after_edit;
  counts["visits after a complete proof"] = verdict.visits_after_proof;
  counts["visits to changes that the restore lost"] = verdict.visits_to_lost_changes;
  counts["guesses"] = history.guesses.size();
  counts["guesses that the filter answered"] = verdict.guesses_filtered;
  counts["rounds of faults"] = rounds;
  counts["visits after a takedown was applied"] = verdict.visits_after_takedown;
  counts["visits to cached links"] = verdict.visits_to_cached;
  counts["visits to cached links that failed"] = verdict.failed_visits_to_cached;
  counts["KiB of growth in memory, at most"] = static_cast<std::size_t>(verdict.most_growth_kib);
  for (const auto& [what, count] : counts) {
    std::printf("%9zu %s\n", count, what.c_str());
  }
}

TEST(Soak, PromisesHoldUnderRandomFaults) {
  const auto seconds = static_cast<double>(soak_setting("EDGELINK_SOAK_SECONDS", 15));
  const std::uint64_t seed = soak_setting("EDGELINK_SOAK_SEED", 1);
  SCOPED_TRACE("seed " + std::to_string(seed));
  Deployment deployment;
  Traffic traffic(deployment, seed);
  History& history = traffic.history();
  for (std::size_t link = 0; link < 60; ++link) {
    traffic.create_link(false, link);
  }
  for (const bool lists_code : {false, true}) {
    traffic.import_link(lists_code);
    ASSERT_NE(history.links.back().create.acknowledged, kNever) << "imports do not work";
  }
  wait_until_edges_know_everything(traffic);
  // A proof covers the edges that the service has heard of.
  wait_until("the service knows every edge", [&] {
    return deployment.databases[deployment.primary]->number("SELECT count(*) FROM heard_edges") ==
           Deployment::kEdges;
  });

  traffic.start(static_cast<double>(soak_setting("EDGELINK_SOAK_RATE", 400)));
  // Long runs have outages that outlast the breakers, the lease and the service's timeout.
  Faults faults(deployment, seed, std::clamp(seconds / 15, 1.5, 8.0));
  std::unique_ptr<Postgres> backup;
  for (const Moment end = moment_now() + seconds;
       moment_now() < end || !faults.has_dealt_every_fault();) {
    faults.run_round();
    // A backup of a Citus coordinator holds no links.
    if (faults.rounds() == kRoundsBeforeBackup && !tests_run_on_citus())
      backup = deployment.back_up();
  }
  traffic.stop();
  expect_recovery(traffic);

  history.kills = faults.worker_kills();
  history.clicks = account_for_clicks(deployment);
  history.clicks.reported_lost += std::lround(faults.forgotten_drops());
  history.restarts = faults.edge_restarts();
  history.stored = stored_links(deployment);
  if (backup) visit_after_restore(deployment, traffic, std::move(backup));
  const Verdict verdict = check_history(history);
  print_summary(history, verdict, faults.rounds());
  for (const std::string& violation : verdict.violations) {
    ADD_FAILURE() << violation;
  }
  EXPECT_GT(verdict.visits_to_cached, 0U) << "the run tested nothing";
  EXPECT_GT(verdict.visits_after_takedown, 0U) << "the run tested nothing";
  EXPECT_GT(verdict.visits_after_edit, 0U) << "the run tested nothing";
  EXPECT_GT(verdict.visits_after_proof, 0U) << "the run tested nothing";
  EXPECT_TRUE(verdict.visits_to_lost_changes > 0 || tests_run_on_citus())
      << "the run tested nothing";
  EXPECT_GT(verdict.guesses_filtered, 0U) << "the run tested nothing";
}

}  // namespace
}  // namespace edgelink::test
