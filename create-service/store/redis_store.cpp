#include "create-service/store/redis_store.hpp"

#include <optional>
#include <stdexcept>
#include <string>

#include "create-service/base/service.hpp"

namespace edgelink {
namespace {

struct SharedRedis {
  explicit SharedRedis(Service& service) {
    const std::string& url = service.settings().text("redis");
    try {
      if (!url.empty()) client.emplace(parse_redis_address(url));
    } catch (const std::invalid_argument& error) {
      service.settings().refuse("redis", std::string("cannot be used: ") + error.what());
    }
  }

  std::optional<Redis> client;
};

}  // namespace

Redis* configured_redis(Service& service) {
  std::optional<Redis>& client = service.get<SharedRedis>().client;
  return client ? &*client : nullptr;
}

}  // namespace edgelink
