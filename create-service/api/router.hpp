#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "create-service/api/request.hpp"

namespace edgelink {

class Exchange;

enum class Lane {
  kOrdinary,
  kTakedown,  // has threads and connections to PostgreSQL of its own, so that it waits for nothing
  kBulk,      // may need tens of megabytes, so few run at once
};

// The way back to one client, usable from any thread. Copies share the answer, and the first one
// given counts; if the last copy goes without any, the client gets a 500. The Request stays valid
// while a copy lives.
class Reply {
 public:
  explicit Reply(std::shared_ptr<Exchange> exchange) : exchange_(std::move(exchange)) {}

  void send(Response response) const;

  // Answers as if the handler had thrown it.
  void fail(const std::exception_ptr& error) const;

  Lane lane() const;

  // Carries on where blocking is allowed, in the request's lane. What `work` throws goes to fail().
  void on_worker(std::function<void()> work) const;

  // The same for work that checks targets' reputations, and so may wait for an outside service.
  void on_screening_worker(std::function<void()> work) const;

 private:
  void queue(const std::string& client, std::function<void()> work) const;

  std::shared_ptr<Exchange> exchange_;
};

// kAnyKey is for what a key of any scope may ask about itself.
enum class Access { kPublic, kAnyKey, kKey, kAdmin };

// Has one of the two handlers. Either may throw Problem or Unavailable. A GET route answers HEAD
// too. One under /api/links also answers under /links, and one under /rest under /rest/v1 to v3.
struct Route {
  std::string_view method;
  // "/api/links/{code}/stats". A literal segment beats a parameter, and "{code*}" may span several.
  std::string_view path;
  Access access = Access::kKey;
  // Unless this says otherwise, GET needs read, POST create, DELETE disable, and the others edit.
  std::optional<Scope> scope;
  std::size_t max_body_bytes = 64 * 1024;
  // A body over 1 MiB, or a page of over 100 items, takes the bulk lane whatever this says.
  Lane lane = Lane::kOrdinary;
  std::string_view page_size = "limit";  // the query parameter that asks for so many items
  // Runs on a worker, and may block.
  std::function<Response(const Request&)> handler;
  // Usually runs on the network thread, so it must not block.
  std::function<void(const Request&, const Reply&)> async_handler;
};

// Appends `more` to `routes`.
inline void add_routes(std::vector<Route>& routes, const std::vector<Route>& more) {
  routes.insert(routes.end(), more.begin(), more.end());
}

// A handler from a function that is handed what it needs before the request.
template <typename Function, typename... Needs>
auto handler_of(Function function, Needs&... needs) {
  return std::bind_front(function, std::ref(needs)...);
}

// Moves the query out of a new request's `path`, into its parameters. Throws a 400 Problem.
void split_off_query(Request& request);

class Router {
 public:
  explicit Router(std::vector<Route> routes) : routes_(std::move(routes)) {}

  // Finds the route for the request's method and path, and fills in its path parameters. Throws a
  // 400, 404 or 405 Problem.
  const Route& match(Request& request) const;

 private:
  std::vector<Route> routes_;
};

inline Scope scope_of(const Route& route) {
  if (route.scope) return *route.scope;
  if (route.method == "GET") return Scope::kRead;
  if (route.method == "POST") return Scope::kCreate;
  return route.method == "DELETE" ? Scope::kDisable : Scope::kEdit;
}

}  // namespace edgelink
