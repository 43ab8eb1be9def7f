#include "tools/wiring/features.hpp"

namespace edgelink {

Domains& Service::domains() {
  return get<Domains>(settings_, &database());
}

DomainChanges& Service::domain_changes() {
  return get<DomainChanges>(database(), domains(), policy());
}

LinkCreator& Service::link_creator() {
  return get<LinkCreator>(settings_, database(), domains(), policy());
}

}  // namespace edgelink
