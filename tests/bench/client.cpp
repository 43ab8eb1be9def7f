// Requests the synthetic links whose numbers are on standard input, checks every answer, and prints
// latency percentiles as JSON. With a rate it is an open loop: each request has a time at which it
// is due, and its latency counts from then, however late a slow server made it.

#include <arpa/inet.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <iostream>
#include <iterator>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

#include "common/text.hpp"
#include "tests/bench/workload.hpp"

namespace edgelink::test {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::seconds kSilenceLimit(30);

struct Options {
  std::uint16_t port;
  std::size_t connections;
  double rate;  // per second; 0 for as fast as the answers come
  std::string user_agent;
  bool constant_target;
};

template <typename Result>
Result checked(Result result, const char* what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

// `lower` is `head` in lower case, and `name` is like "\nlocation: ".
std::string_view header(std::string_view head, std::string_view lower, std::string_view name) {
  const std::size_t at = lower.find(name);
  if (at == std::string_view::npos) return {};
  head.remove_prefix(at + name.size());
  return take_until(head, '\r');
}

class Client {
 public:
  explicit Client(Options options)
      : options_(std::move(options)), connections_(options_.connections) {
    const sockaddr_in address{AF_INET, htons(options_.port), {htonl(INADDR_LOOPBACK)}};
    for (Connection& connection : connections_) {
      connection.socket = checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
      checked(
          connect(connection.socket, reinterpret_cast<const sockaddr*>(&address), sizeof address),
          "connect");
      epoll_event event{EPOLLIN, {&connection}};
      checked(epoll_ctl(epoll_, EPOLL_CTL_ADD, connection.socket, &event), "epoll_ctl");
      idle_.push_back(&connection);
    }
  }

  // Returns the latencies in milliseconds.
  std::vector<float> run(const std::vector<std::uint64_t>& numbers) {
    const auto start = Clock::now();
    const auto due = [&](std::size_t index) {
      if (options_.rate == 0) return Clock::now();
      const std::chrono::duration<double> offset(static_cast<double>(index) / options_.rate);
      return start + std::chrono::duration_cast<Clock::duration>(offset);
    };
    for (std::size_t sent = 0; latencies_.size() < numbers.size();) {
      Clock::duration wait = kSilenceLimit;
      for (; sent < numbers.size() && !idle_.empty(); ++sent) {
        const auto time = due(sent);
        if (const auto now = Clock::now(); time > now) {
          wait = time - now;
          break;
        }
        send_request(numbers[sent], time);
      }
      receive_for(wait);
    }
    return std::move(latencies_);
  }

 private:
  struct Connection {
    int socket = -1;
    std::string target;
    Clock::time_point due;
    std::string received;
  };

  void send_request(std::uint64_t number, Clock::time_point due) {
    Connection& connection = *idle_.back();
    idle_.pop_back();
    connection.target = target_of(code_of(options_.constant_target ? 0 : number));
    connection.due = due;
    const std::string request = "GET /" + code_of(number) +
                                " HTTP/1.1\r\nHost: 127.0.0.1:" + std::to_string(options_.port) +
                                "\r\nUser-Agent: " + options_.user_agent + "\r\n\r\n";
    checked(send(connection.socket, request.data(), request.size(), MSG_NOSIGNAL), "send");
  }

  void receive_for(std::chrono::nanoseconds wait) {
    std::array<epoll_event, 64> events;
    const timespec timeout{wait.count() / 1'000'000'000, wait.count() % 1'000'000'000};
    const int ready =
        checked(epoll_pwait2(epoll_, events.data(), events.size(), &timeout, nullptr), "epoll");
    if (ready == 0 && wait == kSilenceLimit) throw std::runtime_error("the server does not answer");
    for (int i = 0; i < ready; ++i) {
      receive(*static_cast<Connection*>(events[i].data.ptr));
    }
  }

  void receive(Connection& connection) {
    std::array<char, 4096> buffer;
    const auto size = checked(read(connection.socket, buffer.data(), buffer.size()), "read");
    if (size == 0) throw std::runtime_error("the server closed a connection");
    const std::string_view answer = connection.received.append(buffer.data(), size);
    const std::size_t head_end = answer.find("\r\n\r\n");
    if (head_end == std::string_view::npos) return;
    const std::string lower = ascii_lower(answer);
    const auto length = parse_number<std::size_t>(header(answer, lower, "\ncontent-length: "));
    if (!answer.starts_with("HTTP/1.1 302") || !length ||
        header(answer, lower, "\nlocation: ") != connection.target) {
      throw std::runtime_error("wanted " + connection.target + ", got:\n" + connection.received);
    }
    if (answer.size() < head_end + 4 + *length) return;
    latencies_.push_back(
        std::chrono::duration<float, std::milli>(Clock::now() - connection.due).count());
    connection.received.clear();
    idle_.push_back(&connection);
  }

  Options options_;
  int epoll_ = checked(epoll_create1(0), "epoll_create1");
  std::vector<Connection> connections_;
  std::vector<Connection*> idle_;
  std::vector<float> latencies_;
};

}  // namespace
}  // namespace edgelink::test

int main(int argc, char** argv) try {
  if (argc != 6) {
    throw std::invalid_argument("usage: bench_client PORT CONNECTIONS RATE AGENT own|constant");
  }
  std::ios::sync_with_stdio(false);
  const std::vector<std::uint64_t> numbers(std::istream_iterator<std::uint64_t>(std::cin), {});
  if (numbers.empty()) throw std::invalid_argument("there are no numbers on standard input");
  prctl(PR_SET_TIMERSLACK, 1);  // or every request would start 50 µs late
  edgelink::test::Client client({static_cast<std::uint16_t>(std::stoul(argv[1])),
                                 std::stoul(argv[2]), std::stod(argv[3]), argv[4],
                                 argv[5] == std::string("constant")});
  std::vector<float> latencies = client.run(numbers);
  std::sort(latencies.begin(), latencies.end());
  const auto at = [&](std::size_t per_mille) {
    return latencies[latencies.size() * per_mille / 1000];
  };
  std::printf("{\"p50_ms\": %.3f, \"p99_ms\": %.3f, \"p999_ms\": %.3f, \"each_ms\": [", at(500),
              at(990), at(999));
  for (std::size_t i = 0; std::stod(argv[3]) > 0 && i < latencies.size(); ++i) {
    std::printf(i == 0 ? "%.3f" : ",%.3f", latencies[i]);
  }
  std::puts("]}");
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
