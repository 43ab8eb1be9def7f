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

// The program's components, and what each is made from. One is built when it is first asked for, so
// a command pays only for those that it uses, and a bad setting is thrown then. Only commands hold
// a Service, and on one thread: they hand its components to the code that needs them.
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
  Domains& domains() { return get<Domains>(settings_, &database()); }
  DomainChanges& domain_changes() { return get<DomainChanges>(database(), domains(), policy()); }
  LinkCreator& link_creator() {
    return get<LinkCreator>(settings_, database(), domains(), policy());
  }

  Links& links() {
    const auto limiter = [&limits = rate_limits()](const Caller& caller) {
      return limits.take_creates(caller, caller.address, 1);
    };
    return get<Links>(database(), domains(), policy(), limiter);
  }

  Blocklists& blocklists() { return get<Blocklists>(settings_); }
  Blocks& blocks() { return get<Blocks>(database()); }
  WebRisk& web_risk() { return get<WebRisk>(settings_, blocklists(), redis()); }
  AbusePolicy& policy() {
    return get<AbusePolicy>(settings_, domains(), blocklists(), blocks(), web_risk());
  }
  RateLimits& rate_limits() { return get<RateLimits>(settings_, redis()); }
  Enforcement& enforcement() {
    return get<Enforcement>(database(), links(), domains(), blocks(), blocklists(), web_risk());
  }
  Cdns& cdns() { return get<Cdns>(settings_, Domains(settings_)); }
  Edges& edges() { return get<Edges>(database(), redis(), get<EdgeTracker>()); }
  RecordWriter& record_writer() {
    return get<RecordWriter>(database(), redis(), settings_.duration("redis_ttl"));
  }
  Takedowns& takedowns() {
    return get<Takedowns>(database(), redis(), record_writer(), edges(), cdns(), redis_claimant());
  }
  ClickStats& click_stats() { return get<ClickStats>(settings_, database(), domains()); }

  // Builds all that the settings describe, without the network, to report a bad one at once.
  void check_settings();

 private:
  // The one T. The first call builds it from the arguments.
  template <typename T, typename... Arguments>
  T& get(Arguments&&... arguments) {
    for (const auto& [type, component] : built_) {
      if (type == typeid(T)) return *static_cast<T*>(component.get());
    }
    const std::shared_ptr<T> component(new T{std::forward<Arguments>(arguments)...});
    built_.emplace_back(typeid(T), component);
    return *component;
  }

  const Settings settings_;
  // Each comes after those that it needs, so they are destroyed from the back.
  std::vector<std::pair<std::type_index, std::shared_ptr<void>>> built_;
};

// Runs until SIGTERM or SIGINT. `only` names the parts to run, and is empty for all.
void serve(Service& service, const std::vector<std::string>& only);

struct PartStatus {
  std::string_view name;
  std::string_view work;  // "purges CDNs"
  bool is_running = false;
};

// Whether some instance has run each part in the last 10 s.
std::vector<PartStatus> part_statuses(Database& database);

}  // namespace edgelink
