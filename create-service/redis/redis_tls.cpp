#include "create-service/redis/redis_tls.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>
#include <new>
#include <stdexcept>

#include "create-service/redis/redis_command.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kTlsChunkBytes = 16 * 1024;

std::string take_openssl_error() {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "the connection was closed";
}

void require_loaded(int result, const std::string& what) {
  if (result == 1) return;
  throw std::invalid_argument("cannot use Redis's " + what + ": " + take_openssl_error());
}

}  // namespace

RedisTlsContext make_redis_tls_context(const RedisAddress& address) {
  if (!address.tls) return nullptr;
  RedisTlsContext context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  if (!context) throw std::bad_alloc();
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  if (address.ca_file.empty()) {
    require_loaded(SSL_CTX_set_default_verify_paths(context.get()), "system roots");
  } else {
    require_loaded(SSL_CTX_load_verify_file(context.get(), address.ca_file.c_str()),
                   "ca_file " + address.ca_file);
  }
  if (!address.cert_file.empty()) {
    require_loaded(SSL_CTX_use_certificate_chain_file(context.get(), address.cert_file.c_str()),
                   "cert_file " + address.cert_file);
    require_loaded(
        SSL_CTX_use_PrivateKey_file(context.get(), address.key_file.c_str(), SSL_FILETYPE_PEM),
        "key_file " + address.key_file);
  }
  if (!address.tls_name.empty()) {
    require_loaded(
        X509_VERIFY_PARAM_set1_host(SSL_CTX_get0_param(context.get()), address.tls_name.c_str(), 0),
        "tls_name");
  }
  return context;
}

template <typename Step>
void RedisTls::complete(Step step, RedisDeadline deadline) {
  SSL* session = session_.get();
  while (true) {
    ERR_clear_error();
    const int outcome = SSL_get_error(session, step(session));
    if (outcome != SSL_ERROR_NONE && outcome != SSL_ERROR_WANT_READ) {
      const long verdict = SSL_get_verify_result(session);
      const std::string reason = take_openssl_error();
      throw RedisUnavailable(
          "TLS: " + (verdict == X509_V_OK ? reason : X509_verify_cert_error_string(verdict)));
    }
    flush(deadline);
    if (outcome == SSL_ERROR_NONE) return;
    std::array<char, kTlsChunkBytes> chunk;
    const std::size_t size = socket_.read(chunk, deadline);
    BIO_write(SSL_get_rbio(session), chunk.data(), static_cast<int>(size));
  }
}

void RedisTls::flush(RedisDeadline deadline) {
  std::array<char, kTlsChunkBytes> chunk;
  std::size_t size = 0;
  while (BIO_read_ex(SSL_get_wbio(session_.get()), chunk.data(), chunk.size(), &size) == 1) {
    socket_.write({chunk.data(), size}, deadline);
  }
}

RedisTls::RedisTls(SSL_CTX& context, RedisSocket& socket, const std::string& host,
                   RedisDeadline deadline)
    : socket_(socket), session_(SSL_new(&context), SSL_free) {
  SSL* session = session_.get();
  if (session == nullptr) throw std::bad_alloc();
  SSL_set_bio(session, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  const char* tls_name = X509_VERIFY_PARAM_get0_host(SSL_CTX_get0_param(&context), 0);
  const char* name = tls_name != nullptr ? tls_name : host.c_str();
  const bool is_address = X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), name) == 1;
  if (!is_address &&
      (SSL_set1_host(session, name) != 1 || SSL_set_tlsext_host_name(session, name) != 1)) {
    throw RedisUnavailable("TLS: its name cannot be verified");
  }
  complete(SSL_connect, deadline);
}

void RedisTls::write(std::string_view bytes, RedisDeadline deadline) {
  std::size_t size = 0;
  complete([&](SSL* session) { return SSL_write_ex(session, bytes.data(), bytes.size(), &size); },
           deadline);
}

std::size_t RedisTls::read(std::span<char> buffer, RedisDeadline deadline) {
  std::size_t size = 0;
  complete([&](SSL* session) { return SSL_read_ex(session, buffer.data(), buffer.size(), &size); },
           deadline);
  return size;
}

}  // namespace edgelink
