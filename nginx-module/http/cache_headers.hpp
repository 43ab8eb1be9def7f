#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace edgelink {

// What one CDN honours. No profile sends its own freshness header on an answer that must not be
// cached, since its mere presence makes some CDNs ignore Cache-Control.
struct CdnProfile {
  // Where it is told that it may serve an answer stale.
  enum class Stale {
    kUnsupported,
    kInOwnHeader,  // in Cache-Control, s-maxage would cancel it and browsers would obey it
    kInCacheControl,
    kGraceOnly,  // Varnish ignores stale-if-error, and grants 10 s of grace unless told otherwise
  };

  std::string_view name;
  std::string_view tag_header;
  std::string_view tag_separator;
  Stale stale;
  std::string_view own_header;
  bool always_sends_own_header = false;
  std::string_view country_header;  // lower case
  // Without stale-if-error, this CDN serves an expired answer for as long as the edge fails.
  bool always_sends_stale_if_error = false;
  std::string_view no_store = "no-store";

  // Its VCL in config/cdn/ keys each answer by just what that depends on.
  bool reads_dependencies() const noexcept { return name == "varnish" || name == "fastly"; }
};

inline constexpr std::array<CdnProfile, 6> kCdnProfiles{{
    {"generic", "Cache-Tag", ",", CdnProfile::Stale::kInOwnHeader, "CDN-Cache-Control"},
    {"cloudflare", "Cache-Tag", ",", CdnProfile::Stale::kInOwnHeader, "CDN-Cache-Control", true,
     "cf-ipcountry", true},
    // Older Fastly services look only for "private".
    {"fastly", "Surrogate-Key", " ", CdnProfile::Stale::kInOwnHeader, "Surrogate-Control", true, "",
     false, "private, no-store"},
    {"cloudfront", "X-Amz-Meta-Cache-Tag", ",", CdnProfile::Stale::kInCacheControl, "", false,
     "cloudfront-viewer-country", true},
    {"varnish", "xkey", " ", CdnProfile::Stale::kGraceOnly},
    {"bunny", "CDN-Tag", ",", CdnProfile::Stale::kUnsupported, "", false, "cdn-requestcountrycode"},
}};

// How long caches downstream may keep an answer, in seconds.
struct Freshness {
  std::int64_t max_age = 0;
  std::int64_t s_maxage = 0;
  std::int64_t stale_while_revalidate = 0;
  std::int64_t stale_if_error = 0;

  bool operator==(const Freshness&) const = default;

  // Shortens the lifetimes so that no cache serves the answer after `seconds`, even as stale.
  void end_within(std::int64_t seconds) noexcept;
};

// A header's value, built without the heap. No value that the module makes is longer than it holds.
class HeaderText {
 public:
  HeaderText& operator<<(std::string_view text) noexcept;
  HeaderText& operator<<(std::int64_t number) noexcept;
  std::string_view view() const noexcept { return {bytes_.data(), size_}; }

 private:
  std::array<char, 160> bytes_;
  std::size_t size_ = 0;
};

// The parts of a request that an answer depends on, besides the host and the path.
struct Inputs {
  bool query = false;
  bool agent = false;
  bool language = false;
  bool country = false;
  bool address = false;  // for a percent; no CDN keys on it

  bool operator==(const Inputs&) const = default;
};

// Such as "query,agent".
HeaderText names_of(const Inputs& inputs) noexcept;

struct CacheHeaders {
  CacheHeaders(const CdnProfile& cdn, const Freshness& freshness) noexcept;

  HeaderText cache_control;
  HeaderText own_header;  // empty: not sent
};

}  // namespace edgelink
