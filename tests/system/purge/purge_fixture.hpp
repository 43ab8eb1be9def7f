#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "tests/harness/stack.hpp"

namespace edgelink::test {

inline constexpr const char* kPurgedTarget = "https://example.com/page";

class PurgeTest : public StackTest {
 protected:
  // Both passes without waiting long for either.
  void use_cdns(const std::string& tables) {
    service_options.settings =
        "[purge]\ndelay = '0ms'\nrepeat_delay = '20ms'\ntimeout = '1h'\n" + tables;
  }

  // Makes the links <prefix>1 to <prefix><count>, and logs one change of that kind for each.
  std::vector<std::string> log_many(const std::string& kind, const std::string& prefix, int count) {
    postgres().sql(R"(
        WITH made AS (
          INSERT INTO links (code, url, disabled_at)
          SELECT $2::text || n, 'https://example.com/', CASE WHEN $1::text = 'disable' THEN now() END
          FROM generate_series(1, $3::int) n RETURNING code)
        SELECT log_link_changes(array_agg($1::link_change_kind), array_agg(''::text), array_agg(code))
        FROM made)",
                   {kind, prefix, std::to_string(count)});
    std::vector<std::string> codes;
    for (int n = 1; n <= count; ++n) {
      codes.push_back(prefix + std::to_string(n));
    }
    return codes;
  }

  // As if more than the log's lifetime had passed, with nothing holding the pruning back.
  void prune_whole_log() {
    postgres().sql(
        "UPDATE link_log_state SET pruned_through = (SELECT seq FROM link_log_head); DELETE FROM "
        "link_changes");
  }

  void wait_until_purged(int cdns) {
    wait_until("the purge queues to empty", [&] {
      return postgres().number(R"(
          SELECT count(*) FROM purge_cdns c, link_log_head head
          WHERE c.seq = head.seq AND NOT EXISTS (SELECT FROM purge_queue))") == cdns;
    });
  }

  void wait_for_metric(const std::string& selector, double value) {
    wait_until(selector, [&] { return service().metric(selector) == value; });
  }

  // Returns once the edge follows the log, so that it has to apply what comes next.
  static void wait_until_cached(const Edge& edge, const std::string& code) {
    wait_until(code + " to be cached", [&] { return edge.get("/" + code).source() == "shm"; });
  }

  Json takedown(const std::string& code) {
    return api().get("/api/links/" + code + "/takedown").json();
  }
};

}  // namespace edgelink::test
