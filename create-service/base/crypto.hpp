#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace edgelink {

inline constexpr std::string_view kBase62 =
    "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

// Both return the 32 raw bytes.
std::string sha256(std::string_view bytes);
std::string hmac_sha256(std::string_view key, std::string_view bytes);

// From OpenSSL's generator, each character equally likely. The alphabet has 1 to 256 of them.
std::string random_text(std::size_t length, std::string_view alphabet = kBase62);

}  // namespace edgelink
