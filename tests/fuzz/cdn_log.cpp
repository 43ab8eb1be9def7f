#include "create-service/clicks/cdn_log.hpp"

#include <cstdint>
#include <cstdlib>

#include "common/click_batch.hpp"
#include "common/text.hpp"

// A line is either refused with a reason, or gives a click that a batch can carry.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace edgelink;
  static AgentClassifier agents;
  static ClickBatchBuilder builder;
  CdnLogParser parser;
  for (std::string_view text(reinterpret_cast<const char*>(data), size); !text.empty();) {
    try {
      const auto request = parser.parse(take_until(text, '\n'));
      if (!request) continue;
      ReferrerBuffer referrer;
      const ClickRow row =
          click_row({"", "promo"}, {request->user_agent, request->referer, request->country},
                    unix_ms(request->time), agents, referrer);
      builder.clear();
      builder.add(row);
      if (decode_click_batch(builder.encode({})).rows != std::vector{row}) std::abort();
    } catch (const UnreadableLine&) {
      continue;
    }
  }
  return 0;
}
