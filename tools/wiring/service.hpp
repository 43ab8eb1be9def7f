#pragma once

#include <typeindex>

#include "create-service/abuse/abuse_policy.hpp"
#include "create-service/abuse/enforcement.hpp"
#include "create-service/abuse/rate_limits.hpp"
#include "create-service/clicks/stats.hpp"
#include "create-service/links/create/link_creator.hpp"
#include "create-service/links/domains/domain_changes.hpp"
#include "create-service/takedown/redis_claimant.hpp"
#include "create-service/takedown/takedown.hpp"

namespace edgelink {

// Every folder's settings, in the order of the reference.
std::vector<Setting> all_settings();

// The program's parts, and what each is made from. A part is built when it is first asked for, so a
// command pays only for those that it uses, and a bad setting is thrown then. Only commands hold a
// Service, and on one thread: they hand the parts on to the code that needs them.
class Service {
 public:
  explicit Service(Settings settings) : settings_(std::move(settings)) {}
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service();

  const Settings& settings() const { return settings_; }
  // Both are null if the `redis` setting is empty.
  Redis* redis();
  RedisClaimant* redis_claimant();

  Database& database() { return get<Database>(settings_); }

  // Each is defined in its feature's file in this folder.
  Domains& domains();
  DomainChanges& domain_changes();
  LinkCreator& link_creator();
  Links& links();
  Blocklists& blocklists();
  Blocks& blocks();
  WebRisk& web_risk();
  AbusePolicy& policy();
  RateLimits& rate_limits();
  Enforcement& enforcement();
  Cdns& cdns();
  Edges& edges();
  RecordWriter& record_writer();
  Takedowns& takedowns();
  ClickStats& click_stats();

  // Builds all that the settings describe, without the network, to report a bad one at once.
  void check_settings();

 private:
  // The one T. The first call builds it from the arguments.
  template <typename T, typename... Arguments>
  T& get(Arguments&&... arguments) {
    for (const auto& [type, part] : parts_) {
      if (type == typeid(T)) return *static_cast<T*>(part.get());
    }
    const std::shared_ptr<T> part(new T{std::forward<Arguments>(arguments)...});
    parts_.emplace_back(typeid(T), part);
    return *part;
  }

  const Settings settings_;
  std::vector<std::pair<std::type_index, std::shared_ptr<void>>>
      parts_;  // each after those it needs
};

}  // namespace edgelink
