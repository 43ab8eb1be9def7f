#include "create-service/base/crypto.hpp"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <array>
#include <stdexcept>

namespace edgelink {
namespace {

unsigned char* unsigned_data(std::string& bytes) {
  return reinterpret_cast<unsigned char*>(bytes.data());
}

// Looked up once: OpenSSL 3 would otherwise search its providers on every call.
const EVP_MD* sha256_algorithm() {
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  return algorithm;
}

// A call to the generator costs about the same for 1 byte as for 512.
unsigned char next_random_byte() {
  thread_local std::array<unsigned char, 512> drawn;
  thread_local std::size_t left = 0;
  if (left == 0) {
    if (RAND_bytes(drawn.data(), drawn.size()) != 1) {
      throw std::runtime_error("OpenSSL's random generator failed");
    }
    left = drawn.size();
  }
  return drawn[--left];
}

}  // namespace

std::string sha256(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  if (EVP_Digest(bytes.data(), bytes.size(), unsigned_data(digest), nullptr, sha256_algorithm(),
                 nullptr) != 1) {
    throw std::runtime_error("OpenSSL's SHA-256 failed");
  }
  return digest;
}

std::string hmac_sha256(std::string_view key, std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  if (HMAC(sha256_algorithm(), key.empty() ? "" : key.data(), static_cast<int>(key.size()),
           reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
           unsigned_data(digest), nullptr) == nullptr) {
    throw std::runtime_error("OpenSSL's HMAC failed");
  }
  return digest;
}

std::string random_text(std::size_t length, std::string_view alphabet) {
  // Bytes from here up would favour the start of the alphabet.
  const std::size_t unbiased = 256 - 256 % alphabet.size();
  std::string text;
  while (text.size() < length) {
    const unsigned char byte = next_random_byte();
    if (byte < unbiased) text += alphabet[byte % alphabet.size()];
  }
  return text;
}

}  // namespace edgelink
