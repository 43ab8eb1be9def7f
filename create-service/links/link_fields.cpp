#include "create-service/links/link_fields.hpp"

#include <algorithm>

#include "common/link_record.hpp"
#include "common/utf8.hpp"

namespace edgelink {
namespace {

bool is_storable(std::string_view text) {
  return is_utf8(text) && text.find('\0') == std::string_view::npos;
}

const char* free_text_fault(std::string_view text) {
  static_assert(kMaxTitleBytes == 1000 && kMaxReasonBytes == 1000);
  if (text.size() > kMaxTitleBytes) return "is longer than 1000 bytes";
  return is_storable(text) ? nullptr : "must be UTF-8 text without NUL characters";
}

}  // namespace

const char* title_fault(std::string_view title) {
  return free_text_fault(title);
}

const char* reason_fault(std::string_view reason) {
  return free_text_fault(reason);
}

const char* tags_fault(const std::vector<std::string>& tags) {
  if (tags.size() > kMaxTags) return "has more than 32 items";
  for (auto tag = tags.begin(); tag != tags.end(); ++tag) {
    if (tag->empty()) return "has an empty item";
    if (tag->size() > kMaxTagBytes) return "has an item longer than 100 bytes";
    if (!is_storable(*tag)) return "has an item that is not UTF-8 text without NUL characters";
    if (std::find(tags.begin(), tag, *tag) != tag) return "has the same item twice";
  }
  return nullptr;
}

const char* status_fault(std::int64_t status) {
  return is_redirect_status(status) ? nullptr : "must be 301, 302, 307 or 308";
}

const char* cdn_ttl_fault(std::int64_t seconds) {
  return seconds >= 0 && seconds <= kMaxCdnTtl ? nullptr : "must be from 0 to 31536000 seconds";
}

}  // namespace edgelink
