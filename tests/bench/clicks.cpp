// bench_clicks cost                      prints the nanoseconds that counting one click takes
// bench_clicks feed LINKS RATE SECONDS   acts as four workers, writing Redis commands to stdout
// bench_clicks journal LINKS RATE ROUNDS writes, for COPY, what a busy journal holds for those
// rounds

#include <chrono>
#include <cstdio>
#include <deque>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "common/text.hpp"
#include "create-service/clicks/click_jobs.hpp"
#include "create-service/clicks/click_journal.hpp"
#include "nginx-module/clicks/click_counter.hpp"
#include "tests/bench/workload.hpp"

namespace edgelink::test {
namespace {

using Clock = std::chrono::system_clock;

std::int64_t now_ms() {
  return std::chrono::floor<std::chrono::milliseconds>(Clock::now().time_since_epoch()).count();
}

class PrintingTransport : public ClickTransport {
 public:
  explicit PrintingTransport(std::FILE* out) : out_(out) {}

  void send(std::span<const std::string_view> command, std::function<void(Reply)> done) override {
    if (out_ != nullptr) {
      std::fprintf(out_, "*%zu\r\n", command.size());
      for (const std::string_view word : command) {
        std::fprintf(out_, "$%zu\r\n", word.size());
        std::fwrite(word.data(), 1, word.size(), out_);
        std::fputs("\r\n", out_);
      }
      std::fflush(out_);
    }
    done(0);
  }

 private:
  std::FILE* out_;
};

// 500 User-Agents, a tenth of them bots'; 1,000 referrers or, half the time, none; 100 countries.
class Visitors {
 public:
  Visitors() {
    const char* const systems[] = {"Windows NT 10.0; Win64; x64", "iPhone; CPU iPhone OS 17_5",
                                   "Linux; Android 10; K"};
    for (int i = 0; i < 1000; ++i) {
      const std::string number = std::to_string(i);
      agents_.push_back(std::string("Mozilla/5.0 (") + systems[i % 3] +
                        ") AppleWebKit/537.36 (KHTML, like Gecko) Chrome/126.0.0." + number +
                        (i % 10 == 9 ? " Examplebot/1.0" : " Safari/537.36"));
      referers_.push_back("https://www.site" + number + ".example/some/page");
      countries_.push_back({static_cast<char>('A' + i % 10), static_cast<char>('A' + i / 10 % 10)});
    }
  }

  Visit next() {
    direct_ = !direct_;
    return {agents_[agent_()], direct_ ? std::string_view() : referers_[referer_()],
            countries_[country_()]};
  }

 private:
  std::vector<std::string> agents_;
  std::vector<std::string> referers_;
  std::vector<std::string> countries_;
  Zipf agent_{500, 1.0, 2};
  Zipf referer_{1000, 1.0, 3};
  Zipf country_{100, 1.0, 4};
  bool direct_ = false;
};

void print_cost() {
  constexpr int kClicksPerFlush = 50'000;
  constexpr int kFlushes = 40;
  Visitors visitors;
  Zipf links(100'000, 1.0);
  std::vector<std::pair<std::string, Visit>> clicks(kClicksPerFlush);
  for (auto& click : clicks) {
    click = {code_of(links()), visitors.next()};
  }
  PrintingTransport nowhere(nullptr);
  ClickCounter counter({}, nowhere);
  const auto started = std::chrono::steady_clock::now();
  for (int flush = 0; flush < kFlushes; ++flush) {
    const std::int64_t now = now_ms();
    for (const auto& [code, visit] : clicks) {
      counter.count({"", code}, visit, now);
    }
    counter.flush(now);
  }
  const std::chrono::duration<double, std::nano> spent = std::chrono::steady_clock::now() - started;
  std::printf("%.1f\n", spent.count() / kClicksPerFlush / kFlushes);
}

void feed(std::uint64_t link_count, std::size_t rate, int seconds) {
  Visitors visitors;
  Zipf links(link_count, 1.0);
  PrintingTransport out(stdout);
  std::deque<ClickCounter> workers;
  while (workers.size() < 4) {
    workers.emplace_back(ClickOptions{}, out);
  }
  const auto started = Clock::now();
  for (int second = 1; second <= seconds; ++second) {
    for (std::size_t i = 0; i < rate; ++i) {
      workers[i / 2 % workers.size()].count({"", code_of(links())}, visitors.next(), now_ms());
    }
    std::this_thread::sleep_until(started + std::chrono::seconds(second));
    for (ClickCounter& worker : workers) {
      second < seconds ? worker.flush(now_ms()) : worker.finish(now_ms());
    }
  }
}

void print_journal(std::uint64_t link_count, std::int64_t rate, int rounds) {
  Visitors visitors;
  AgentClassifier agents;
  ReferrerBuffer referrer;
  Zipf links(link_count, 1.0, 5);
  const std::int64_t round_ms = kLongestClickRound.count();
  for (int ago = kClickBuckets; ago > 0; --ago) {
    const std::int64_t time_ms = now_ms() - ago * round_ms;
    std::map<std::string, std::size_t> clicks;
    for (std::int64_t i = 0; i < rate * round_ms / 1000; ++i) {
      const std::string code = code_of(links());
      const int due = click_bucket({"", code});
      // Its last merge was a whole turn before its next.
      if (due >= 1 && due <= rounds && ago <= kClickBuckets - due) ++clicks[code];
    }
    std::map<int, std::string> chunks;
    for (const auto& [code, count] : clicks) {
      for (std::size_t i = 0; i < count && count < kRowsOfHotLink; ++i) {
        append_click_row(chunks[click_bucket({"", code})],
                         click_row({"", code}, visitors.next(), time_ms, agents, referrer));
      }
    }
    for (const auto& [bucket, bytes] : chunks) {
      std::printf("0\t%d\t%d\t\\\\x%s\n", bucket, bucket, to_hex(bytes).c_str());
    }
  }
}

}  // namespace
}  // namespace edgelink::test

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.at(0) == "cost") {
    edgelink::test::print_cost();
  } else if (words[0] == "journal") {
    edgelink::test::print_journal(std::stoull(words.at(1)), std::stoll(words.at(2)),
                                  std::stoi(words.at(3)));
  } else {
    edgelink::test::feed(std::stoull(words.at(1)), std::stoull(words.at(2)),
                         std::stoi(words.at(3)));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench_clicks: %s\n", error.what());
  return 1;
}
