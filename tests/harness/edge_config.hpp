#pragma once

#include <cstdint>
#include <string>

#include "tests/harness/edge.hpp"

namespace edgelink::test {

// Writes nginx.conf into `directory`, and returns the command that runs NGINX with it.
Arguments configure_nginx(const EdgeOptions& options, const TempDir& directory, std::uint16_t port,
                          std::uint16_t tls_port);

// With EDGELINK_TEST_PRELOAD set, it loads that sanitizer runtime into the stock NGINX.
Environment nginx_environment(const EdgeOptions& options, const TempDir& directory);

}  // namespace edgelink::test
