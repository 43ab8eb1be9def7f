#include "tests/harness/stack.hpp"

namespace edgelink::test {

Postgres& Stack::postgres() {
  return postgres_ ? *postgres_ : postgres_.emplace(postgres_options);
}

Redis& Stack::redis() {
  return redis_ ? *redis_ : redis_.emplace(redis_options);
}

Service& Stack::service() {
  if (!service_) return service_.emplace(connected(service_options));
  // Only cli() has used it so far.
  if (service_options.serve && !service_->options().serve) {
    service_->options() = connected(service_options);
    service_->start();
  }
  return *service_;
}

Edge& Stack::edge() {
  return edge_ ? *edge_ : edge_.emplace(connected(edge_options));
}

Outcome Stack::cli(const Arguments& arguments, const std::string& input) {
  if (!service_ || !service_->options().serve) {
    ServiceOptions options = connected(service_options);
    options.serve = false;
    if (!service_) service_.emplace(options);
    service_->options() = options;
  }
  return service_->cli(arguments, input);
}

ServiceOptions Stack::connected(ServiceOptions options) {
  // On a busy machine, connecting can take longer than the service's usual 2 seconds.
  if (options.postgres.empty()) options.postgres = postgres().conninfo() + " connect_timeout=60";
  if (options.redis.empty() && with_redis) options.redis = redis().url();
  return options;
}

EdgeOptions Stack::connected(EdgeOptions options) {
  if (options.postgres.empty()) options.postgres = postgres().conninfo();
  if (options.redis.empty() && with_redis) options.redis = redis().url();
  return options;
}

}  // namespace edgelink::test
