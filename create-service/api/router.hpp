#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "create-service/api/request.hpp"

namespace edgelink {

enum class Lane {
  kOrdinary,
  kTakedown,  // has its own threads and connections to PostgreSQL, so no other lane delays it
  kBulk,      // may need tens of megabytes, so few run at once
};

// The way back to one client, usable from any thread. The first answer counts. The Reply and its
// Request live while a handler or its work runs, or while someone holds shared_from_this(). If they
// end without an answer, the client gets a 500.
class Reply : public std::enable_shared_from_this<Reply> {
 public:
  virtual ~Reply() = default;
  virtual void send(Response response) = 0;

  // Answers as if the handler had thrown it.
  virtual void fail(const std::exception_ptr& error) noexcept = 0;

  // Carries on where blocking is allowed, in the request's lane. What `work` throws goes to fail().
  void on_worker(std::function<void()> work) { queue(std::move(work), false); }

  // The same for work that checks targets' reputations, and so may wait for an outside service.
  void on_screening_worker(std::function<void()> work) { queue(std::move(work), true); }

  Lane lane = Lane::kOrdinary;
  Headers headers;  // are added to the answer, even if it is a refusal

 private:
  virtual void queue(std::function<void()> work, bool is_screening) = 0;
};

// Each asks for more than the one before. kAnyKey needs no scope, and kEveryRight is an admin with
// every domain and the usual scopes.
enum class Access { kPublic, kAnyKey, kKey, kAdmin, kEveryRight };

// Usually runs on the network thread, so it must not block. It may throw Problem or Unavailable.
using Handler = std::function<void(const Request&, Reply&)>;

// A GET route answers HEAD too. One under /api/links also answers under /links, and one under /rest
// under /rest/v1 to v3.
struct Route {
  std::string_view method;
  // "/api/links/{code}/stats". A literal segment beats a parameter, and "{code*}" may span several.
  std::string_view path;
  Handler handler;
  Access access = Access::kKey;
  // A body over 1 MiB, or a page of over 100 items, takes the bulk lane whatever this says.
  Lane lane = Lane::kOrdinary;
  // Unless this says otherwise, GET needs read, POST create, DELETE disable, and the others edit.
  std::optional<Scope> scope;
  std::size_t max_body_bytes = 64 * 1024;
  std::string_view page_size = "limit";  // the query parameter that asks for so many items
};

// Appends `more` to `routes`.
inline void add_routes(std::vector<Route>& routes, const std::vector<Route>& more) {
  routes.insert(routes.end(), more.begin(), more.end());
}

// A handler that answers with `function(needs..., request)`, which may block.
template <auto kQueue = &Reply::on_worker, typename Function, typename... Needs>
Handler on_worker(Function function, Needs&... needs) {
  const auto answer = std::bind_front(function, std::ref(needs)...);
  return [answer](const Request& request, Reply& reply) {
    (reply.*kQueue)([&] { reply.send(answer(request)); });
  };
}

template <typename Function, typename... Needs>
Handler on_screening_worker(Function function, Needs&... needs) {
  return on_worker<&Reply::on_screening_worker>(function, needs...);
}

// Moves the query out of a new request's `path`, into its parameters. Throws a 400 Problem.
void split_off_query(Request& request);

// Finds the route for the request's method and path, and fills in its path parameters. Throws a
// 400, 404 or 405 Problem.
const Route& match_route(const std::vector<Route>& routes, Request& request);

}  // namespace edgelink
