#pragma once

#include <openssl/types.h>

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "common/redis_address.hpp"
#include "create-service/redis/redis_socket.hpp"

namespace edgelink {

using RedisTlsContext = std::shared_ptr<SSL_CTX>;

// Null if the address asks for no TLS. Throws std::invalid_argument for a file that it cannot use.
RedisTlsContext make_redis_tls_context(const RedisAddress& address);

// A TLS session that has verified the server's chain and name. OpenSSL works on memory only, so the
// socket's deadlines hold and a closed peer raises no SIGPIPE. Failures throw RedisUnavailable.
class RedisTls {
 public:
  RedisTls(SSL_CTX& context, RedisSocket& socket, const std::string& host, RedisDeadline deadline);

  void write(std::string_view bytes, RedisDeadline deadline);
  std::size_t read(std::span<char> buffer, RedisDeadline deadline);

 private:
  template <typename Step>
  void complete(Step step, RedisDeadline deadline);
  void flush(RedisDeadline deadline);

  RedisSocket& socket_;
  std::unique_ptr<SSL, void (*)(SSL*)> session_;
};

}  // namespace edgelink
