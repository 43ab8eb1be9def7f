#include "nginx-module/lookup/preload.hpp"

#include <utility>

#include "common/text.hpp"
#include "nginx-module/lookup/answer_check.hpp"

namespace edgelink {

Preload::Status Preload::status() const noexcept {
  if (!zone_.options().preload) return Status::kOff;
  const std::int64_t load = zone_.known_codes().wanted_load();
  if (!zone_.log().is_ready() || progress_.begun_load != load) return Status::kLoading;
  const CacheStats stats = zone_.cache().stats();
  if (progress_.load_without_room == load ||
      std::cmp_greater(stats.evictions, +progress_.evictions)) {
    return Status::kFull;
  }
  const bool has_lost_shard = std::cmp_greater(stats.shard_resets, +progress_.shard_resets);
  return zone_.known_codes().is_loaded() && !has_lost_shard ? Status::kComplete : Status::kLoading;
}

bool Preload::wants_links() const noexcept {
  const Status now = status();
  return now == Status::kLoading || now == Status::kComplete;
}

bool Preload::holds_every_link() const noexcept {
  return zone_.log().polled_through <= progress_.fetched_through && status() == Status::kComplete;
}

// A distant edge whose links keep changing is always one fetch behind.
bool Preload::keeps_up(std::int64_t since_ms) const noexcept {
  return holds_every_link() ||
         (progress_.kept_up_at_ms > since_ms && status() == Status::kComplete);
}

bool Preload::has_every_key() const noexcept {
  return status() == Status::kComplete && progress_.load_with_bad_row != progress_.begun_load;
}

std::int64_t Preload::bytes_per_link() const noexcept {
  // NGINX keeps a little of the zone. A preload leaves a little of each shard free, and stops at
  // the first that is full.
  constexpr double kUsableShare = 0.9;
  const CacheStats stats = zone_.cache().stats();
  if (stats.links == 0) return 0;
  const double share = static_cast<double>(stats.used_bytes) /
                       (kUsableShare * static_cast<double>(stats.capacity_bytes));
  return static_cast<std::int64_t>(share * static_cast<double>(zone_.bytes()) /
                                   static_cast<double>(stats.links)) +
         1;
}

std::optional<CodePageRequest> Preload::next_page() const {
  const KnownCodes& known = zone_.known_codes();
  if (!wants_links()) {
    return known.status() == KnownCodes::Status::kLoading ? known.next_page() : std::nullopt;
  }
  const std::int64_t load = known.wanted_load();
  const std::int64_t cursor = zone_.log().cursor;
  if (known.is_loaded()) {
    if (!zone_.log().is_ready()) return std::nullopt;
    if (status() == Status::kLoading) {
      known.load_again(cursor);  // a shard was emptied
    } else if (const std::int64_t fetched = progress_.fetched_through; fetched < cursor) {
      return CodePageRequest{.load = load, .log_cursor = cursor, .after_seq = fetched};
    }
  }
  std::optional<CodePageRequest> request = known.next_page();
  if (request && progress_.begun_load < request->load) {
    const CacheStats stats = zone_.cache().stats();
    progress_.evictions = static_cast<std::int64_t>(stats.evictions);
    progress_.shard_resets = static_cast<std::int64_t>(stats.shard_resets);
    progress_.fetched_through = request->log_cursor;
    raise_to(progress_.begun_load, request->load);
  }
  return request;
}

bool Preload::store(const HashedKey& key, const Answer& answer, std::int64_t epoch_when_asked,
                    std::int64_t fresh_until_ms) const noexcept {
  // Asking again would not mend a corrupt row, so the load goes on without it.
  if (answer.kind == Answer::Kind::kCorrupt) {
    progress_.load_with_bad_row = +progress_.begun_load;
    return true;
  }
  if (answer.kind == Answer::Kind::kFailed) return false;
  const AnswerCheck check(zone_, key.hash, answer, epoch_when_asked);
  if (!check.may_use()) return false;
  check.note_use();
  const LinkCache::Stored stored =
      zone_.cache().preload(key, answer.record.link, fresh_until_ms, check);
  if (stored == LinkCache::Stored::kNoRoom) progress_.load_without_room = +progress_.begun_load;
  if (stored == LinkCache::Stored::kNotAdmitted)
    progress_.load_with_bad_row = +progress_.begun_load;
  return stored != LinkCache::Stored::kRefusedByGuard;
}

void Preload::finish_page(const CodePageRequest& request, const CodePage& page,
                          std::int64_t now_ms) const noexcept {
  const KnownCodes& known = zone_.known_codes();
  if (!known.can_use(request, page)) return;
  if (!request.after_seq) return known.add_page(request, page);
  const std::optional<std::int64_t> through = parse_number<std::int64_t>(page.next);
  // The log was pruned past the changes that were still to be fetched.
  if (!through) return known.load_again(request.log_cursor);
  std::int64_t after_seq = *request.after_seq;
  progress_.fetched_through.compare_exchange_strong(after_seq, *through);
  progress_.kept_up_at_ms = *through >= request.log_cursor ? now_ms : 0;
}

void Preload::skip_load() const noexcept {
  const std::int64_t load = zone_.known_codes().wanted_load();
  progress_.fetched_through = +zone_.log().cursor;
  progress_.begun_load = load;
  zone_.known_codes().add_page({.load = load}, {});
}

}  // namespace edgelink
