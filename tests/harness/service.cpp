#include "tests/harness/service.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <iostream>

#include "common/text.hpp"
#include "tests/harness/api_contract.hpp"
#include "tests/harness/text.hpp"

namespace edgelink::test {
namespace {

void add_unless_given(Request& request, const std::string& name, const std::string& value) {
  const auto is_it = [&](const auto& header) {
    return ascii_lower(header.first) == ascii_lower(name);
  };
  if (std::none_of(request.headers.begin(), request.headers.end(), is_it)) {
    request.headers.emplace_back(name, value);
  }
}

void expect_no_crash(int status, const std::string& output) {
  const bool crashed = status == 128 + SIGSEGV || status == 128 + SIGABRT ||
                       status == 128 + SIGBUS || status == 128 + SIGILL || status == 128 + SIGFPE;
  if (crashed || contains(output, "Sanitizer") || contains(output, "runtime error:")) {
    ADD_FAILURE() << "edgelink crashed, with status " << status << ":\n"
                  << last_bytes(output, 8000);
  }
}

}  // namespace

ApiClient::ApiClient(std::string origin, std::string key,
                     std::shared_ptr<const ApiContract> contract)
    : origin_(std::move(origin)), key_(std::move(key)), contract_(std::move(contract)) {}

Response ApiClient::get(const std::string& path, const Headers& headers) const {
  return request({.path = path, .headers = headers});
}

Response ApiClient::post(const std::string& path, const Json& body, const Headers& headers) const {
  return request({.method = "POST", .path = path, .headers = headers, .body = body.dump()});
}

Response ApiClient::del(const std::string& path) const {
  return request({.method = "DELETE", .path = path});
}

Response ApiClient::request(const Request& request) const {
  return request_all({request}).front();
}

std::vector<Response> ApiClient::request_all(std::vector<Request> requests) const {
  for (Request& request : requests) {
    if (!key_.empty()) add_unless_given(request, "Authorization", "Bearer " + key_);
    if (!request.body.empty()) add_unless_given(request, "Content-Type", "application/json");
  }
  std::vector<Response> responses = fetch_all(origin_, requests, 100);
  for (std::size_t i = 0; i < requests.size(); ++i) {
    const std::string violation = contract_->violation(requests[i], responses[i]);
    if (violation.empty()) continue;
    ADD_FAILURE() << "The reply to " << requests[i].method << ' ' << requests[i].path
                  << " departs from /openapi.json: " << violation << '\n'
                  << responses[i];
  }
  return responses;
}

std::string ApiClient::create(const std::string& url, const Json& fields) const {
  Json body = fields;
  body["url"] = url;
  const Response response = post("/api/links", body);
  if (response.status == 201) return response.json().at("code");
  throw std::runtime_error("cannot create a link: " + ::testing::PrintToString(response));
}

Service::Service(ServiceOptions options) : options_(std::move(options)) {
  if (options_.serve) start();
}

// NOLINTNEXTLINE(bugprone-exception-escape): failing to stop a server should end the test
Service::~Service() {
  if (!started()) return;
  kill();
  expect_no_crash(process().wait().status, log());
  if (::testing::Test::HasFailure() || std::uncaught_exceptions() > 0) {
    std::cerr << "The service's log:\n" << last_bytes(log(), 4000);
  }
}

Arguments Service::command(const Arguments& arguments) const {
  Arguments words{options_.program};
  if (!options_.settings.empty()) {
    // A file per text, since another command may be reading the last one.
    const std::string name = std::to_string(std::hash<std::string>()(options_.settings)) + ".toml";
    if (read_file(directory().path(name)).empty()) directory().write(name, options_.settings);
    words.insert(words.end(), {"--config", directory().path(name)});
  }
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

Environment Service::environment() const {
  Environment variables = options_.environment;
  variables.insert({{"EDGELINK_POSTGRES", options_.postgres},
                    {"EDGELINK_REDIS", options_.redis},
                    {"EDGELINK_BASE_URL", options_.base_url},
                    {"EDGELINK_LISTEN", "127.0.0.1:" + std::to_string(port())}});
  std::erase_if(variables, [](const auto& variable) { return variable.second.empty(); });
  return variables;
}

std::unique_ptr<Process> Service::start_cli(const Arguments& arguments,
                                            const std::string& input) const {
  return std::make_unique<Process>(command(arguments),
                                   ProcessOptions{.environment = environment(), .input = input});
}

Outcome Service::cli(const Arguments& arguments, const std::string& input) const {
  Outcome outcome = start_cli(arguments, input)->wait();
  expect_no_crash(outcome.status, outcome.err);
  return outcome;
}

std::string Service::add_key(const std::string& owner, const Arguments& flags) const {
  Arguments arguments{"keys", "add", owner};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  return std::string(trimmed(run_ok(command(arguments), {.environment = environment()})));
}

const std::string& Service::admin_key() {
  if (admin_key_.empty()) admin_key_ = add_key("admin", {"--admin", "--rate", "unlimited"});
  return admin_key_;
}

ApiClient Service::api(const std::string& key) {
  if (!contract_) {
    contract_ = std::make_shared<ApiContract>(fetch(url(), {.path = "/openapi.json"}).json());
  }
  return {url(), key, contract_};
}

std::string Service::metrics() const {
  return fetch(url(), {.path = "/metrics"}).body;
}

double Service::metric(const std::string& selector) const {
  return metric_value(metrics(), selector);
}

void Service::start() {
  if (started() && !running()) expect_no_crash(process().wait().status, "");
  launch(command({"serve"}), {.environment = environment()},
         [&] { return accepts_connections(port()); });
}

int Service::stop() {
  shut_down(SIGTERM);
  return process().wait().status;
}

void Service::restart() {
  stop();
  start();
}

}  // namespace edgelink::test
