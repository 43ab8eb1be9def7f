#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "common/redis_keys.hpp"
#include "tests/harness/stack.hpp"

// For tests of the edge alone, which write their links straight into PostgreSQL.
namespace edgelink::test {

inline std::string target_of(const std::string& code) {
  return "https://example.com/to/" + code;
}

inline std::string redis_key_of(const std::string& code) {
  return redis_link_key({.code = code});
}

inline std::int64_t unix_ms_now() {
  using namespace std::chrono;
  return duration_cast<milliseconds>(system_clock::now().time_since_epoch()).count();
}

MATCHER_P2(RedirectsFrom, source, code, "") {
  return arg.status == 302 && arg.location() == target_of(code) && arg.source() == source;
}

MATCHER_P(Redirects, code, "") {
  return arg.status == 302 && arg.location() == target_of(code);
}

MATCHER(IsOutage, "") {
  return arg.status == 503 && arg.header("Cache-Control") == "no-store" &&
         arg.has_header("Retry-After");
}

class EdgeTest : public StackTest {
 protected:
  void add_link(const std::string& code) { postgres().insert_link(code, target_of(code)); }

  // Links "<prefix>0" and so on, unlogged. Returns their codes.
  std::vector<std::string> add_links(const std::string& prefix, int count) {
    postgres().sql(
        "INSERT INTO links (code, url) SELECT $1 || n, $2 || n FROM generate_series(0, $3 - 1) n",
        {prefix, target_of(prefix), std::to_string(count)});
    std::vector<std::string> codes(count, prefix);
    for (int i = 0; i < count; ++i) {
      codes[i] += std::to_string(i);
    }
    return codes;
  }

  static std::vector<std::string> paths_of(std::vector<std::string> codes) {
    for (std::string& code : codes) {
      code.insert(0, "/");
    }
    return codes;
  }

  // Every code at once.
  static void expect_all_redirect(const Edge& edge, const std::vector<std::string>& codes) {
    const std::vector<Response> answers = edge.get_all(paths_of(codes));
    for (std::size_t i = 0; i < codes.size(); ++i) {
      ASSERT_THAT(answers[i], Redirects(codes[i]));
    }
  }

  static bool comes_to_answer(const Edge& edge, const std::string& code, int status) {
    return eventually([&] { return edge.get("/" + code).status == status; });
  }

  static bool comes_to_serve_from(const Edge& edge, const std::string& code,
                                  const std::string& source) {
    return eventually([&] { return edge.get("/" + code).source() == source; });
  }

  static bool comes_to_log(const Edge& edge, const std::string& text) {
    return eventually([&] { return contains(edge.error_log(), text); });
  }

  // Has the edge apply everything logged so far: it sees changes in order.
  void await_log(const Edge& edge) {
    const std::string code = "marker" + std::to_string(++markers_);
    wait_until("a cached 404", [&] {
      const Response answer = edge.get("/" + code);
      return answer.status == 404 && answer.source() == "shm";
    });
    const double applied = edge.metric("edgelink_log_changes_applied_total");
    add_link(code);
    wait_until("the log", [&] {
      return edge.metric("edgelink_log_changes_applied_total") > applied &&
             edge.get("/" + code).status == 302;
    });
  }

 private:
  int markers_ = 0;
};

}  // namespace edgelink::test
