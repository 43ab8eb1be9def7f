#include "tests/harness/certificates.hpp"

#include "tests/harness/process.hpp"

namespace edgelink::test {
namespace {

// An elliptic-curve key costs a hundredth of an RSA one to make.
void make_certificate(const std::string& stem, const std::string& name, const Arguments& extra) {
  Arguments command{"openssl",     "req",         "-x509",
                    "-config",     "/dev/null",   "-newkey",
                    "ec",          "-pkeyopt",    "ec_paramgen_curve:P-256",
                    "-nodes",      "-days",       "2",
                    "-subj",       "/CN=" + name, "-out",
                    stem + ".crt", "-keyout",     stem + ".key"};
  command.insert(command.end(), extra.begin(), extra.end());
  run_ok(command);
}

}  // namespace

CertificateAuthority::CertificateAuthority() {
  make_certificate(
      directory_.path("ca"),
      "test CA " + directory_.path().substr(directory_.path().rfind('-') + 1),
      {"-addext", "basicConstraints=critical,CA:TRUE", "-addext", "keyUsage=keyCertSign"});
}

std::string CertificateAuthority::ca_file() const {
  return directory_.path("ca.crt");
}

Certificate CertificateAuthority::issue(const std::string& names, const std::string& common_name) {
  const std::string stem = directory_.path(std::to_string(++issued_));
  make_certificate(stem, common_name,
                   {"-CA", ca_file(), "-CAkey", directory_.path("ca.key"), "-addext",
                    "subjectAltName=" + names});
  return {.cert_file = stem + ".crt", .key_file = stem + ".key", .ca_file = ca_file()};
}

CertificateAuthority& test_ca() {
  static CertificateAuthority authority;
  return authority;
}

const Certificate& localhost_certificate() {
  static const Certificate certificate = test_ca().issue();
  return certificate;
}

}  // namespace edgelink::test
