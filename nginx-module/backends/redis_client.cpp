#include "nginx-module/backends/redis_client.hpp"

#include "nginx-module/backends/redis_cluster.hpp"
#include "nginx-module/backends/redis_sentinel.hpp"

namespace edgelink {
namespace {

class SingleRedis final : public RedisClient {
 public:
  explicit SingleRedis(const RedisContext& context)
      : connection_(context, context.server.address.endpoints.front(),
                    RedisConnection::Role::kAnyServer) {}

  bool send(RedisCommand command, RedisCallback done) override {
    return connection_.send(command, std::move(done));
  }
  bool is_ready() const noexcept override { return connection_.is_ready(); }
  bool is_on_first_attempt() const noexcept override { return connection_.is_on_first_attempt(); }

 private:
  RedisConnection connection_;
};

}  // namespace

std::unique_ptr<RedisClient> make_redis_client(const RedisContext& context) {
  switch (context.server.address.topology) {
    case RedisAddress::Topology::kSentinel:
      return std::make_unique<RedisSentinel>(context);
    case RedisAddress::Topology::kCluster:
      return std::make_unique<RedisCluster>(context);
    case RedisAddress::Topology::kSingle:
      break;
  }
  return std::make_unique<SingleRedis>(context);
}

}  // namespace edgelink
