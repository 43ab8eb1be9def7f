#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>

#include "create-service/api/cors.hpp"
#include "create-service/api/dialect.hpp"
#include "create-service/api/http/http_server.hpp"
#include "create-service/api/router.hpp"
#include "create-service/api/worker_pool.hpp"
#include "create-service/base/log.hpp"
#include "create-service/base/settings.hpp"

namespace edgelink {

// One request, from its headers until it is answered, counted and logged. Reply is its public face.
class Exchange {
 public:
  struct Context {
    Context(const Settings& settings, bool screening_is_slow);

    const Duration longest_wait;   // for a worker
    const bool screening_is_slow;  // it asks an outside service
    const bool logs_every_request;
    const Cors cors;
    WorkerPool workers;
    WorkerPool takedown_workers;
  };

  Exchange(Context& context, Request request, std::shared_ptr<HttpConnection> connection);
  ~Exchange();

  // Charges what the request holds to its key, or to its address while it has no key.
  void charge_client();
  // Calls `next`, as attempt() does, once the request has its body. `next` must keep this alive.
  void read_body(std::function<void()> next);

  void send(Response response);
  void fail(const std::exception_ptr& error) noexcept;

  // Runs `step` with the request's id in the log, and fails the request if it throws.
  template <typename Step>
  void attempt(const Step& step) noexcept;

  Request request;
  const Dialect* dialect = &kOwnDialect;
  const Route* route = nullptr;
  Lane lane = Lane::kOrdinary;

 private:
  friend class Reply;

  Context& context_;
  std::string client_;
  std::shared_ptr<HttpConnection> connection_;
  const std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::atomic<bool> is_answered_{false};
};

template <typename Step>
void Exchange::attempt(const Step& step) noexcept {
  try {
    const LogScope scope(request.id);
    step();
  } catch (...) {
    fail(std::current_exception());
  }
}

}  // namespace edgelink
