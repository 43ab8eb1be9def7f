#include <cstdint>
#include <cstdlib>

#include "common/text.hpp"
#include "create-service/abuse/blocklist_file.hpp"

// Every entry that is read is one that the list then has.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace edgelink;
  const OnBlocklistEntry check = [](const BlocklistEntry& entry) {
    const Blocklist list([&](const OnBlocklistEntry& add) { add(entry); });
    const TargetParts target{entry.host, entry.port, entry.port == 0, entry.path_and_query,
                             entry.fragment};
    if (list.match(target).has_value() == entry.is_exception) std::abort();
  };
  for (std::string_view text(reinterpret_cast<const char*>(data), size); !text.empty();) {
    read_blocklist_line(take_until(text, '\n'), check);
  }
  return 0;
}
