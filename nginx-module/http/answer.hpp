#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "nginx-module/http/link_request.hpp"
#include "nginx-module/http/worker.hpp"

// Decides where a request leads, and for how long that holds.
namespace edgelink {

// For $edgelink_state. An answer that says nothing about a link, such as a 503, has none.
enum class LinkState { kNone, kActive, kUnknown, kScheduled, kExpired, kDisabled };
inline constexpr std::array<std::string_view, 6> kLinkStateNames{
    "", "active", "unknown", "scheduled", "expired", "disabled"};

// What one answer is made of.
struct Reply {
  unsigned status = 0;
  LinkState state = LinkState::kNone;
  Source source = Source::kNone;
  std::optional<Freshness> freshness;  // none: no-store
  std::string_view target;             // the link's or a fallback, in the request's pool
  const LinkRecord* link = nullptr;
  Inputs inputs;
  std::string_view retry_after;
  std::string_view earlier_tag;
};

// Whether the edge may have missed a change.
bool is_behind_the_log(const Worker& worker) noexcept;

// The reply points into `outcome`. Throws std::bad_alloc.
Reply reply_for(const LinkRequest& request, const Outcome& outcome, Worker& worker);

}  // namespace edgelink
