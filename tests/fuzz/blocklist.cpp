#include <cstdint>
#include <cstdlib>

#include "common/text.hpp"
#include "create-service/abuse/blocklist_line.hpp"

// Every entry that is read is one that the list then has.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace edgelink;
  BlocklistLineReader reader([](BlocklistEntry entry) {
    Blocklist::Builder builder;
    builder.add(entry);
    const TargetParts target{.host = entry.host, .path_and_query = entry.path_and_query};
    if (!std::move(builder).finish().match(target)) std::abort();
  });
  for (std::string_view text(reinterpret_cast<const char*>(data), size); !text.empty();) {
    reader.read(take_until(text, '\n'));
  }
  return 0;
}
