#pragma once

#include <chrono>
#include <cstddef>
#include <span>
#include <string_view>

#include "common/redis_address.hpp"

struct sockaddr;

namespace edgelink {

using RedisDeadline = std::chrono::steady_clock::time_point;

// A TCP or Unix socket on which every step, name look-up included, ends by a deadline. Failures
// throw RedisUnavailable.
class RedisSocket {
 public:
  RedisSocket(const RedisEndpoint& endpoint, RedisDeadline deadline);

  void write(std::string_view bytes, RedisDeadline deadline);
  // Reads at least one byte.
  std::size_t read(std::span<char> buffer, RedisDeadline deadline);
  // False once the peer has closed it or has sent something.
  bool is_quiet() const;

 private:
  class Descriptor {
   public:
    Descriptor() = default;
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor() { reset(-1); }

    void reset(int number);
    int get() const { return number_; }

   private:
    int number_ = -1;
  };

  void connect_to(const sockaddr* address, std::size_t size, RedisDeadline deadline);
  void connect_to_host(const RedisEndpoint& endpoint, RedisDeadline deadline);
  void await(short events, RedisDeadline deadline) const;

  Descriptor descriptor_;
};

}  // namespace edgelink
