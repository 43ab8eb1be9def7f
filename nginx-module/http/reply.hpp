#pragma once

#include <optional>
#include <string_view>

#include "nginx-module/http/link_request.hpp"

// answer.cpp decides where a request leads, and for how long that holds. reply.cpp sends that, with
// its headers for caches. The functions throw std::bad_alloc.
namespace edgelink {

// For $edgelink_state. An answer that says nothing about a link, such as a 503, has none.
enum class LinkState { kNone, kActive, kUnknown, kScheduled, kExpired, kDisabled };

struct Reply {
  unsigned status = 0;
  LinkState state = LinkState::kNone;
  Source source = Source::kNone;
  std::optional<Freshness> freshness;  // none: no-store
  std::string_view target;             // the link's or a fallback, in the request's pool
  const LinkRecord* link = nullptr;
  Inputs inputs;
  std::string_view retry_after;
};

// The reply points into `outcome`.
Reply reply_for(const LinkRequest& request, const Outcome& outcome);
Reply reply_for_unknown_host(const LinkRequest& request);

// Gives an active link's reply the target that `rules` choose for this visitor, if any.
void apply_rules(const LinkRequest& request, std::string_view rules, Reply& reply) noexcept;

// Returns what a content handler would.
ngx_int_t send_reply(const LinkRequest& request, Reply reply);

// The variables keep their values through error_page and other internal redirects, which a module's
// context would not. `depends_on` must outlive the request.
void set_variables(const LinkRequest& request, const Reply& reply,
                   std::string_view depends_on) noexcept;

}  // namespace edgelink
