// Visitors who each open a connection, ask for one synthetic link and leave. It checks every answer
// and prints, as JSON, how many there were and what TLS agreed on.

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <future>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "tests/bench/workload.hpp"

namespace edgelink::test {
namespace {

using namespace std::string_literals;
using Clock = std::chrono::steady_clock;

constexpr std::size_t kVisitorsAtOnce = 16;
constexpr std::size_t kFrameHeaderBytes = 9;
constexpr char kHeadersFrame = 1;

struct Options {
  std::uint16_t port;
  Clock::time_point until;
  std::uint64_t links;
  std::string user_agent;
  std::string mode;  // plain, http1, http2, or resumed (HTTP/2 with the last visit's ticket)
};

struct Tally {
  std::uint64_t visits = 0;
  std::string agreed;
};

void require(bool condition, const char* fault) {
  if (!condition) throw std::runtime_error(fault);
}

// Offers what browsers do, in their order, whatever this machine's OpenSSL settings say.
std::shared_ptr<SSL_CTX> browser_context(const Options& options) {
  std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  const std::string protocol = options.mode == "http1" ? "\x08http/1.1" : "\x02h2";
  require(context && SSL_CTX_set1_groups_list(context.get(), "X25519:P-256:P-384") == 1 &&
              SSL_CTX_set_ciphersuites(context.get(),
                                       "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384") == 1 &&
              SSL_CTX_set_alpn_protos(context.get(),
                                      reinterpret_cast<const unsigned char*>(protocol.data()),
                                      static_cast<unsigned>(protocol.size())) == 0,
          "cannot set up TLS");
  return context;
}

std::string http2_request(const std::string& path, const std::string& user_agent) {
  // Each field is an index into HPACK's static table, then any value with its length before it.
  const auto value = [](const std::string& text) { return static_cast<char>(text.size()) + text; };
  require(user_agent.size() < 127, "the User-Agent is too long");
  const std::string fields =
      "\x82\x87\x04" + value(path) + "\x01" + value("s.example") + "\x0f\x2b" + value(user_agent);
  const std::string no_settings = "\0\0\0\x04\0\0\0\0\0"s;
  return "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + no_settings + "\0\0"s +
         static_cast<char>(fields.size()) + "\x01\x05\0\0\0\x01"s + fields;
}

// The target is Huffman-coded, so only the status is checked.
bool has_http2_redirect(std::string_view frames) {
  while (frames.size() >= kFrameHeaderBytes) {
    const std::size_t size = kFrameHeaderBytes + static_cast<unsigned char>(frames[2]) +
                             std::size_t{256} * static_cast<unsigned char>(frames[1]);
    if (frames.size() < size) break;
    if (frames[3] == kHeadersFrame) {
      require(frames.substr(kFrameHeaderBytes).starts_with("\x48\x03"s + "302"), "not a 302");
      return true;
    }
    frames.remove_prefix(size);
  }
  return false;
}

bool has_http1_redirect(std::string_view answer, const std::string& code) {
  if (!answer.ends_with("\r\n\r\n")) return false;
  require(answer.starts_with("HTTP/1.1 302") &&
              answer.find("\r\nLocation: " + target_of(code) + "\r\n") != answer.npos,
          "not a 302 to the link's target");
  return true;
}

class Visitor {
 public:
  Visitor(const Options& options, SSL_CTX* context) : options_(options), context_(context) {}

  Tally run(std::uint64_t first_link) {
    for (; Clock::now() < options_.until; ++tally_.visits) {
      visit(code_of((first_link + tally_.visits * kVisitorsAtOnce) % options_.links));
    }
    return tally_;
  }

 private:
  using Stream = std::unique_ptr<BIO, decltype(&BIO_free_all)>;

  Stream connect_socket() const {
    const int descriptor = socket(AF_INET, SOCK_STREAM, 0);
    Stream stream(BIO_new_socket(descriptor, BIO_CLOSE), BIO_free_all);
    const sockaddr_in address{AF_INET, htons(options_.port), {htonl(INADDR_LOOPBACK)}};
    const int on = 1;
    const timeval patience{30, 0};
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    require(connect(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0,
            "cannot connect");
    return stream;
  }

  void visit(const std::string& code) {
    Stream stream = connect_socket();
    SSL* tls = nullptr;
    if (options_.mode != "plain") {
      stream.reset(BIO_push(BIO_new_ssl(context_, 1), stream.release()));
      BIO_get_ssl(stream.get(), &tls);
      SSL_set_session(tls, ticket_.get());
    }
    const bool is_http1 = options_.mode == "plain" || options_.mode == "http1";
    const std::string request = is_http1 ? "GET /" + code + " HTTP/1.1\r\nHost: s.example\r\n" +
                                               "User-Agent: " + options_.user_agent + "\r\n\r\n"
                                         : http2_request("/" + code, options_.user_agent);
    require(BIO_write(stream.get(), request.data(), static_cast<int>(request.size())) > 0,
            "cannot send the request");
    std::string answer;
    do {
      std::array<char, 4096> buffer;
      const int size = BIO_read(stream.get(), buffer.data(), buffer.size());
      require(size > 0, "the server did not answer");
      answer.append(buffer.data(), size);
    } while (!(is_http1 ? has_http1_redirect(answer, code) : has_http2_redirect(answer)));
    if (tls != nullptr) note_handshake(tls);
  }

  void note_handshake(SSL* tls) {
    require((SSL_session_reused(tls) == 1) == (ticket_ != nullptr), "the ticket was not taken");
    if (options_.mode == "resumed") ticket_.reset(SSL_get1_session(tls));
    tally_.agreed = SSL_get_version(tls) + ", "s +
                    SSL_group_to_name(tls, static_cast<int>(SSL_get_negotiated_group(tls)));
  }

  const Options& options_;
  SSL_CTX* context_;
  std::unique_ptr<SSL_SESSION, decltype(&SSL_SESSION_free)> ticket_{nullptr, SSL_SESSION_free};
  Tally tally_;
};

}  // namespace
}  // namespace edgelink::test

int main(int argc, char** argv) try {
  using namespace edgelink::test;
  require(argc == 6, "usage: bench_visitor PORT SECONDS LINKS AGENT plain|http1|http2|resumed");
  std::signal(SIGPIPE, SIG_IGN);
  const Options options{static_cast<std::uint16_t>(std::stoul(argv[1])),
                        Clock::now() + std::chrono::seconds(std::stoul(argv[2])),
                        std::stoul(argv[3]), argv[4], argv[5]};
  const std::shared_ptr<SSL_CTX> context = browser_context(options);
  std::vector<std::future<Tally>> visitors;
  visitors.reserve(kVisitorsAtOnce);
  for (std::size_t i = 0; i < kVisitorsAtOnce; ++i) {
    visitors.push_back(
        std::async(std::launch::async, [&, i] { return Visitor(options, context.get()).run(i); }));
  }
  Tally total;
  for (std::future<Tally>& visitor : visitors) {
    const Tally tally = visitor.get();
    total.visits += tally.visits;
    if (tally.visits > 0) total.agreed = tally.agreed;
  }
  std::printf("{\"visits\": %s, \"agreed\": \"%s\"}\n", std::to_string(total.visits).c_str(),
              total.agreed.c_str());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
