#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "create-service/api/request.hpp"
#include "create-service/keys/keys.hpp"
#include "tests/harness/http.hpp"
#include "tests/harness/server.hpp"
#include "tools/cli/command.hpp"

namespace edgelink::test {

using Json = nlohmann::json;

class ApiContract;

// Calls the API with one key. A reply that /openapi.json does not describe fails the test.
class ApiClient {
 public:
  ApiClient(std::string origin, std::string key, std::shared_ptr<const ApiContract> contract);

  Response get(const std::string& path, const Headers& headers = {}) const;
  Response post(const std::string& path, const Json& body = Json::object(),
                const Headers& headers = {}) const;
  Response patch(const std::string& path, const Json& body, const Headers& headers = {}) const {
    return request({.method = "PATCH", .path = path, .headers = headers, .body = body.dump()});
  }
  Response del(const std::string& path) const;
  // Adds the key, and a JSON Content-Type if there is a body, unless the request has its own.
  Response request(const Request& request) const;
  std::vector<Response> request_all(std::vector<Request> requests) const;

  // Creates a link and returns its code. Throws unless the answer is 201.
  //   api.create("https://example.com/", {{"alias", "promo"}})
  std::string create(const std::string& url, const Json& fields = Json::object()) const;

 private:
  std::string origin_;
  std::string key_;
  std::shared_ptr<const ApiContract> contract_;
};

// The first three, and the port, are passed as EDGELINK_* variables unless empty.
struct ServiceOptions {
  std::string postgres;  // a conninfo
  std::string redis;     // a URL
  std::string base_url = "https://s.example";
  std::string settings;  // the TOML file given by --config
  Environment environment;
  bool serve = true;  // false: only for cli(), until start()
  std::string program = program_path();
};

// `edgelink serve`, and the program's other commands with the same settings. A crash or a sanitizer
// report fails the test.
class Service : public Server {
 public:
  explicit Service(ServiceOptions options);
  ~Service();

  std::string url() const { return loopback_url(port()); }

  // Runs `edgelink ARGUMENTS` to its end, or in the background.
  Outcome cli(const Arguments& arguments, const std::string& input = {}) const;
  std::unique_ptr<Process> start_cli(const Arguments& arguments,
                                     const std::string& input = {}) const;
  // `edgelink keys add OWNER FLAGS`
  std::string add_key(const std::string& owner, const Arguments& flags = {}) const;
  // That of the owner "admin", without a rate limit; made on first use.
  const std::string& admin_key();

  ApiClient api() { return api(admin_key()); }
  // An empty key sends no Authorization header.
  ApiClient api(const std::string& key);

  std::string metrics() const;
  // See metric_value().
  double metric(const std::string& selector) const;

  // What the next start() or cli() will use.
  ServiceOptions& options() { return options_; }
  void start();
  // SIGTERM; returns the exit status.
  int stop();
  void restart();

 private:
  Arguments command(const Arguments& arguments) const;
  Environment environment() const;

  ServiceOptions options_;
  std::string admin_key_;
  std::shared_ptr<const ApiContract> contract_;
};

}  // namespace edgelink::test
