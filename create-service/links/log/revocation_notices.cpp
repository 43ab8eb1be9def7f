#include "create-service/links/log/revocation_notices.hpp"

#include <poll.h>

#include <atomic>
#include <chrono>

#include "create-service/base/log.hpp"
#include "create-service/base/stop.hpp"
#include "create-service/postgres/postgres_socket.hpp"

namespace edgelink {
namespace {

// A server that has vanished sends nothing, like one that has no news. So LISTEN is repeated.
constexpr std::chrono::seconds kListenAgainAfter{10};
constexpr std::chrono::seconds kListenRetryPause{1};
constexpr int kStopCheckMs = 100;

// Returns whether any notice had arrived.
bool take_notices(PostgresSocket& socket) {
  bool has_any = false;
  while (PGnotify* notice = PQnotifies(socket.native())) {
    PQfreemem(notice);
    has_any = true;
  }
  return has_any;
}

void listen_for_a_while(PostgresSocket& socket, const std::function<void()>& on_notice,
                        const std::stop_token& stop) {
  socket.send_script("LISTEN edgelink_revocations");
  socket.check(socket.finish_statement());
  const auto until = std::chrono::steady_clock::now() + kListenAgainAfter;
  while (!stop.stop_requested() && std::chrono::steady_clock::now() < until) {
    if (take_notices(socket)) on_notice();
    pollfd input{.fd = PQsocket(socket.native()), .events = POLLIN};
    if (poll(&input, 1, kStopCheckMs) > 0) socket.receive();
  }
}

}  // namespace

void listen_for_revocations(const Settings& settings, const std::function<void()>& on_notice,
                            const std::stop_token& stop) {
  std::atomic<bool> interrupted = false;
  const std::stop_callback interrupt(stop, [&] { interrupted = true; });
  do {
    try {
      PostgresSocket socket(settings.text("postgres"), settings.duration("postgres_timeout"),
                            interrupted);
      if (!socket.has_own_session()) return;
      while (!stop.stop_requested()) {
        listen_for_a_while(socket, on_notice, stop);
      }
    } catch (const std::exception& error) {
      // Whoever polls the log reports the outage.
      log_debug("cannot listen for revocations", {{"error", error.what()}});
    }
  } while (pause_for(kListenRetryPause, stop));
}

}  // namespace edgelink
