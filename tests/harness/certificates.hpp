#pragma once

#include <string>

#include "tests/harness/files.hpp"

namespace edgelink::test {

struct Certificate {
  std::string cert_file;
  std::string key_file;
  std::string ca_file;
};

class CertificateAuthority {
 public:
  CertificateAuthority();

  std::string ca_file() const;
  // Good for a server and for a client. `names` is in OpenSSL's subjectAltName syntax.
  Certificate issue(const std::string& names = "DNS:localhost,IP:127.0.0.1,IP:::1",
                    const std::string& common_name = "edgelink");

 private:
  TempDir directory_;
  int issued_ = 0;
};

// What every server of the harness presents by default when asked for TLS, and what its HTTP client
// trusts. A second CertificateAuthority makes certificates that must be refused.
CertificateAuthority& test_ca();
const Certificate& localhost_certificate();

}  // namespace edgelink::test
