#include "create-service/base/urls/target_url.hpp"

#include <cstdint>
#include <cstdlib>

#include "common/link_record.hpp"

// Whatever is accepted is safe in a Location header, and normalises to itself.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace edgelink;
  std::string target;
  if (normalise_target({reinterpret_cast<const char*>(data), size}, target) != nullptr) return 0;
  std::string again;
  if (!is_well_formed({.target = target}) || normalise_target(target, again) != nullptr ||
      again != target || !split_target(target).path_and_query.starts_with('/')) {
    std::abort();
  }
  return 0;
}
