#include "tools/wiring/service.hpp"

#include "create-service/abuse/settings.hpp"
#include "create-service/api/client_address.hpp"
#include "create-service/api/cors.hpp"
#include "create-service/api/http/http_server.hpp"
#include "create-service/api/settings.hpp"
#include "create-service/cdn/settings.hpp"
#include "create-service/clicks/settings.hpp"
#include "create-service/links/settings.hpp"
#include "create-service/postgres/settings.hpp"

namespace edgelink {

std::vector<Setting> all_settings() {
  std::vector<Setting> all;
  for (const auto& some : {store_settings(), api_settings(), link_settings(), abuse_settings(),
                           purge_settings(), click_settings()}) {
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

Service::~Service() {
  while (!built_.empty()) {
    built_.pop_back();
  }
}

Redis* Service::redis() {
  RedisClaimant* claimant = redis_claimant();
  if (claimant == nullptr) return nullptr;
  return &get<Redis>(parse_redis_address(settings_.text("redis")),
                     std::bind_front(&RedisClaimant::require, claimant));
}

RedisClaimant* Service::redis_claimant() try {
  const std::string& url = settings_.text("redis");
  return url.empty()
             ? nullptr
             : &get<RedisClaimant>(database(), parse_redis_address(url), get<EdgeTracker>());
} catch (const std::invalid_argument& error) {
  settings_.refuse("redis", std::string("is not a Redis URL that can be used: ") + error.what());
}

void Service::check_settings() {
  database();
  listen_address(settings_);
  const TrustedProxies proxies(settings_);
  const Cors cors(settings_);
  link_creator();
  rate_limits();
  cdns();
}

}  // namespace edgelink
