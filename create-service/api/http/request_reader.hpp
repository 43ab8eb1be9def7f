#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "create-service/api/request.hpp"

namespace edgelink {

// Cuts one connection's bytes into requests. It does no I/O. What breaks HTTP or a limit is thrown
// as a Problem, after which the connection must be closed.
class RequestReader {
 public:
  RequestReader();
  ~RequestReader();

  void feed(std::string_view bytes) { input_ += bytes; }

  // Forgets the last request, but not the bytes after it.
  void start_next();
  bool has_started() const;

  // Each is empty until enough has been fed. See HttpHandler for what the Request holds.
  std::optional<Request> read_head();
  std::optional<std::string> read_body(std::size_t max_bytes);

  // These describe the request whose head has been read.
  std::optional<std::size_t> body_bytes() const;  // empty if it is chunked
  bool expects_continue() const;
  bool is_head_method() const;

  // Whether another request can follow this one. Skips a body that has arrived but was not read.
  bool can_keep_alive();

 private:
  struct Parser;

  void parse();

  std::string input_;
  std::unique_ptr<Parser> parser_;
};

std::string_view reason_phrase(int status);

}  // namespace edgelink
