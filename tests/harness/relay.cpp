#include "tests/harness/relay.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <deque>
#include <list>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "tests/harness/socket.hpp"
#include "tests/harness/text.hpp"

namespace edgelink::test {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kMaxRecordedBytes = 16 << 20;

// One direction of a relayed connection.
struct Flow {
  int from;
  int to;
  std::string pending;
  bool held = false;
  bool ended = false;
  // Read, and not yet pending.
  std::deque<std::pair<Clock::time_point, std::string>> delayed;

  std::string receive(Clock::duration delay = {}) {
    char buffer[65536];
    const ssize_t size = ended ? 0 : recv(from, buffer, sizeof buffer, MSG_DONTWAIT);
    if (size == 0 || (size < 0 && errno != EAGAIN)) ended = true;
    std::string bytes(buffer, size > 0 ? static_cast<std::size_t>(size) : 0);
    if (!bytes.empty()) delayed.emplace_back(Clock::now() + delay, bytes);
    for (; !delayed.empty() && delayed.front().first <= Clock::now(); delayed.pop_front()) {
      pending += delayed.front().second;
    }
    return bytes;
  }

  bool has_work() const { return !held && !pending.empty(); }
  bool finished() const { return ended && !held && pending.empty() && delayed.empty(); }

  void deliver() {
    if (!has_work()) return;
    const ssize_t sent = send(to, pending.data(), pending.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent >= 0) {
      pending.erase(0, static_cast<std::size_t>(sent));
    } else if (errno != EAGAIN) {
      pending.clear();
    }
  }
};

struct RelayedConnection {
  RelayedConnection(int client, int server) : requests{client, server}, replies{server, client} {}
  ~RelayedConnection() {
    for (const int descriptor : {requests.from, replies.from}) {
      shutdown(descriptor, SHUT_RDWR);
      close(descriptor);
    }
  }

  Flow requests;
  Flow replies;
};

}  // namespace

struct Relay::State {
  std::string host;
  std::uint16_t port = 0;
  std::uint16_t server_port = 0;
  int listener = -1;
  int wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  std::thread thread;

  std::mutex mutex;
  std::list<RelayedConnection> connections;
  std::optional<std::string> reply_trigger;
  std::chrono::milliseconds reply_delay{0};
  bool holding_everything = false;
  bool stopping = false;
  std::size_t accepted = 0;
  std::string recorded;

  // Holding what it returns makes a change that the relay's thread then acts on.
  std::unique_lock<std::mutex> change() {
    std::unique_lock lock(mutex);
    eventfd_write(wake, 1);
    return lock;
  }

  void listen() {
    listener = listen_on(host, port);
    fcntl(listener, F_SETFL, O_NONBLOCK);
  }

  void accept_clients() {
    for (int client = 0; (client = accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
      ++accepted;
      connections.emplace_back(client, connect_to("127.0.0.1", server_port));
    }
  }

  void pump(RelayedConnection& connection) {
    const std::string request = connection.requests.receive();
    if (recorded.size() < kMaxRecordedBytes) recorded += request;
    const std::string reply = connection.replies.receive(reply_delay);
    if (holding_everything) connection.requests.held = connection.replies.held = true;
    if (reply_trigger && contains(reply, *reply_trigger)) connection.replies.held = true;
    connection.requests.deliver();
    connection.replies.deliver();
  }

  void run() {
    for (std::unique_lock lock(mutex); !stopping;) {
      eventfd_t ignored = 0;
      eventfd_read(wake, &ignored);
      accept_clients();
      for (RelayedConnection& connection : connections) {
        pump(connection);
      }
      connections.remove_if([](const RelayedConnection& connection) {
        return connection.requests.finished() || connection.replies.finished();
      });

      std::vector<pollfd> awaited{{wake, POLLIN}, {listener, POLLIN}};
      int timeout_ms = -1;
      for (const RelayedConnection& connection : connections) {
        for (const Flow* flow : {&connection.requests, &connection.replies}) {
          if (!flow->ended) awaited.push_back({flow->from, POLLIN});
          if (flow->has_work()) awaited.push_back({flow->to, POLLOUT});
          if (!flow->delayed.empty()) timeout_ms = 1;
        }
      }
      lock.unlock();
      poll(awaited.data(), awaited.size(), timeout_ms);
      lock.lock();
    }
  }
};

Relay::Relay(std::uint16_t server_port, const std::string& listen_host, std::uint16_t listen_port)
    : state_(std::make_unique<State>()) {
  state_->host = listen_host;
  state_->port = listen_port != 0 ? listen_port : free_port();
  state_->server_port = server_port;
  state_->listen();
  state_->thread = std::thread([this] { state_->run(); });
}

Relay::~Relay() {
  cut();
  {
    const auto lock = state_->change();
    state_->stopping = true;
  }
  state_->thread.join();
  close(state_->wake);
}

std::uint16_t Relay::port() const {
  return state_->port;
}

void Relay::hold_replies(const std::string& containing) {
  const auto lock = state_->change();
  state_->reply_trigger = containing;
}

void Relay::hold_everything() {
  const auto lock = state_->change();
  state_->holding_everything = true;
}

void Relay::cut() {
  const auto lock = state_->change();
  state_->connections.clear();
  if (state_->listener < 0) return;
  shutdown(state_->listener, SHUT_RDWR);  // close alone would wait for poll to return
  close(state_->listener);
  state_->listener = -1;
}

void Relay::resume() {
  const auto lock = state_->change();
  if (state_->listener < 0) state_->listen();
  state_->reply_trigger.reset();
  state_->holding_everything = false;
  for (RelayedConnection& connection : state_->connections) {
    connection.requests.held = connection.replies.held = false;
  }
}

void Relay::delay_replies(std::chrono::milliseconds delay) {
  const auto lock = state_->change();
  state_->reply_delay = delay;
}

void Relay::point_to(std::uint16_t server_port) {
  const auto lock = state_->change();
  state_->server_port = server_port;
}

std::size_t Relay::held_reply_bytes() const {
  const std::lock_guard lock(state_->mutex);
  std::size_t total = 0;
  for (const RelayedConnection& connection : state_->connections) {
    if (connection.replies.held) total += connection.replies.pending.size();
  }
  return total;
}

std::size_t Relay::connections_accepted() const {
  const std::lock_guard lock(state_->mutex);
  return state_->accepted;
}

std::size_t Relay::connections_open() const {
  const std::lock_guard lock(state_->mutex);
  return state_->connections.size();
}

std::string Relay::sent_by_clients() const {
  const std::lock_guard lock(state_->mutex);
  return state_->recorded;
}

}  // namespace edgelink::test
