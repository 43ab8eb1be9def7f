#include "nginx-module/backends/host_lookup.hpp"

#include <netdb.h>

#include <array>
#include <csignal>
#include <memory>
#include <thread>

namespace edgelink {

HostLookup::Result HostLookup::Result::from_system(const std::string& host, int flags) {
  const addrinfo hints{.ai_flags = flags, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int status = getaddrinfo(host.c_str(), nullptr, &hints, &found);
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owned(found, &freeaddrinfo);
  Result result{.error = status == 0 ? "" : gai_strerror(status)};
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    result.add(entry->ai_addr, entry->ai_addrlen);
  }
  return result;
}

void HostLookup::Result::add(const sockaddr* address, socklen_t length) {
  std::array<char, NI_MAXHOST> text{};
  if (getnameinfo(address, length, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) == 0) {
    addresses.emplace(address->sa_family, text.data());
  }
}

void HostLookup::start() {
  cancel();
  timer_.set(0);
  // A thread that still hangs in the last attempt serves for this one, so threads never pile up.
  if (from_thread_.valid()) return;
  result_ = Result::from_system(host_, AI_NUMERICHOST);
  if (result_.addresses.empty()) loop_.resolver != nullptr ? ask_nginx() : ask_system();
}

void HostLookup::cancel() noexcept {
  timer_.cancel();
  if (query_ != nullptr) ngx_resolve_name_done(std::exchange(query_, nullptr));
}

void HostLookup::ask_nginx() {
  result_.error = "the resolver failed";  // read only if no address comes
  query_ = ngx_resolve_start(loop_.resolver, nullptr);
  if (query_ == nullptr) return;
  query_->name = borrowed(host_);  // NGINX lower-cases it in place
  query_->data = this;
  query_->timeout = loop_.resolver_timeout;
  query_->cancelable = 1;
  query_->handler = [](ngx_resolver_ctx_t* reply) {
    auto& self = *static_cast<HostLookup*>(reply->data);
    guarded(ngx_cycle->log, [&] {
      if (reply->state != 0) self.result_.error = ngx_resolver_strerror(reply->state);
      for (ngx_uint_t i = 0; reply->state == 0 && i < reply->naddrs; ++i) {
        self.result_.add(reply->addrs[i].sockaddr, reply->addrs[i].socklen);
      }
    });
    self.cancel();
    self.timer_.set(0);
  };
  if (ngx_resolve_name(query_) != NGX_OK) query_ = nullptr;
}

void HostLookup::ask_system() {
  // NGINX's signals must reach the thread that runs its loop. A new thread inherits the mask, so
  // all signals are masked while it is started.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  std::packaged_task<Result()> task([host = host_] { return Result::from_system(host, 0); });
  std::future<Result> result = task.get_future();
  result_.error = "no thread could be started";
  pthread_sigmask(SIG_SETMASK, &all, &before);
  try {
    std::thread(std::move(task)).detach();
    from_thread_ = std::move(result);
  } catch (const std::exception&) {
    from_thread_ = {};
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void HostLookup::deliver() {
  constexpr std::int64_t kThreadCheckMs = 2;
  if (query_ != nullptr) return;
  if (from_thread_.valid()) {
    if (from_thread_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
      return timer_.set(kThreadCheckMs);
    }
    result_ = from_thread_.get();
  }
  const Result result = std::move(result_);
  if (result.addresses.empty()) return done_("", "cannot resolve the host: " + result.error);
  const auto index = static_cast<std::ptrdiff_t>(preferred_ % result.addresses.size());
  done_(std::next(result.addresses.begin(), index)->second, "");
}

}  // namespace edgelink
