#include "create-service/console/console_routes.hpp"

#include "common/text.hpp"
#include "create-service/base/crypto.hpp"
#include "create-service/base/embedded.hpp"

namespace edgelink {
namespace {

// Trusted Types turns any attempt to write text as markup into an error.
constexpr const char* kConsolePolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

// Empty for a file that is not served.
std::string console_content_type(std::string_view name) {
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  if (name.ends_with(".svg")) return "image/svg+xml";
  return {};
}

Response console_file(const Request& request) {
  const std::string name = request.path == "/" ? "index.html" : request.parameter("file");
  std::string content_type =
      request.path == "/" ? "text/html; charset=utf-8" : console_content_type(name);
  const auto contents = embedded_file("create-service/console/" + name);
  if (!contents || content_type.empty()) throw Problem(404, "the console has no such file");
  const std::string tag = '"' + to_hex(sha256(*contents).substr(0, 12)) + '"';
  Headers headers{{"Content-Security-Policy", kConsolePolicy},
                  {"Referrer-Policy", "no-referrer"},
                  {"Cross-Origin-Opener-Policy", "same-origin"},
                  {"Cache-Control", "no-cache"},
                  {"ETag", tag}};
  if (request.header("if-none-match").value_or("").find(tag) != std::string_view::npos) {
    return {.status = 304, .headers = std::move(headers)};
  }
  return {200, std::move(content_type), std::string(*contents), std::move(headers)};
}

}  // namespace

std::vector<Route> console_routes() {
  return {{"GET", "/", on_worker(console_file), Access::kPublic},
          {"GET", "/console/{file}", on_worker(console_file), Access::kPublic}};
}

}  // namespace edgelink
