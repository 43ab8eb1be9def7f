#include "nginx-module/backends/host_lookup.hpp"

#include <netdb.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <system_error>
#include <thread>

namespace edgelink {

struct HostLookup::Result {
  std::vector<std::string> addresses;
  std::string error;
  std::atomic<bool> complete{false};

  void add(const sockaddr* address, socklen_t length) {
    std::array<char, NI_MAXHOST> text{};
    if (getnameinfo(address, length, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) == 0) {
      addresses.emplace_back(text.data());
    }
  }

  bool resolve(const std::string& host, int flags) {
    const addrinfo hints{.ai_flags = flags, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    const int status = getaddrinfo(host.c_str(), nullptr, &hints, &found);
    const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owned(found, &freeaddrinfo);
    error = status == 0 ? "" : gai_strerror(status);
    for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
      add(entry->ai_addr, entry->ai_addrlen);
    }
    return status == 0;
  }
};

namespace {

constexpr std::int64_t kThreadCheckMs = 2;

// A thread inherits the mask, and NGINX's signals must reach the thread that runs its loop.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

HostLookup::HostLookup(const EventLoop& loop, std::string host, Done done)
    : loop_(loop), host_(std::move(host)), done_(std::move(done)) {}

void HostLookup::start() {
  cancel();
  timer_.set(0);
  // A thread that still hangs in the last attempt serves for this one, so threads never pile up.
  if (result_ && loop_.resolver == nullptr) return;
  result_ = std::make_shared<Result>();
  if (result_->resolve(host_, AI_NUMERICHOST)) {
    result_->complete = true;
  } else if (loop_.resolver != nullptr) {
    ask_nginx();
  } else {
    ask_system();
  }
}

void HostLookup::cancel() noexcept {
  timer_.cancel();
  if (query_ != nullptr) ngx_resolve_name_done(std::exchange(query_, nullptr));
}

void HostLookup::ask_nginx() {
  query_ = ngx_resolve_start(loop_.resolver, nullptr);
  if (query_ != nullptr) {
    // NGINX lower-cases the name in place.
    query_->name = borrowed(host_);
    query_->data = this;
    query_->timeout = loop_.resolver_timeout;
    query_->cancelable = 1;
    query_->handler = [](ngx_resolver_ctx_t* reply) {
      guarded(ngx_cycle->log,
              [&] { static_cast<HostLookup*>(reply->data)->on_nginx_reply(reply); });
    };
    if (ngx_resolve_name(query_) == NGX_OK) return;
  }
  query_ = nullptr;
  result_->error = "the resolver failed";
  result_->complete = true;
}

void HostLookup::on_nginx_reply(ngx_resolver_ctx_t* reply) {
  if (reply->state != 0) result_->error = ngx_resolver_strerror(reply->state);
  for (ngx_uint_t i = 0; reply->state == 0 && i < reply->naddrs; ++i) {
    result_->add(reply->addrs[i].sockaddr, reply->addrs[i].socklen);
  }
  cancel();
  result_->complete = true;
  timer_.set(0);
}

void HostLookup::ask_system() {
  const SignalsBlocked blocked;
  try {
    std::thread([result = result_, host = host_] {
      try {
        result->resolve(host, 0);
      } catch (const std::bad_alloc&) {
        result->addresses.clear();
      }
      result->complete = true;
    }).detach();
  } catch (const std::system_error& error) {
    result_->error = error.what();
    result_->complete = true;
  }
}

void HostLookup::deliver() {
  if (!result_->complete) {
    if (query_ == nullptr) timer_.set(kThreadCheckMs);
    return;
  }
  const std::shared_ptr<Result> result = std::move(result_);
  std::vector<std::string>& addresses = result->addresses;
  if (addresses.empty()) {
    done_("", "cannot resolve the host: " + result->error);
    return;
  }
  // A fixed order, IPv4 first, so that successive attempts reach every address.
  std::sort(addresses.begin(), addresses.end(), [](const std::string& a, const std::string& b) {
    const auto is_ipv6 = [](const std::string& text) {
      return text.find(':') != std::string::npos;
    };
    return is_ipv6(a) != is_ipv6(b) ? is_ipv6(b) : a < b;
  });
  done_(addresses[preferred_ % addresses.size()], "");
}

}  // namespace edgelink
