#include "nginx-module/state/state.hpp"

#include <fcntl.h>

#include <cstring>
#include <filesystem>
#include <stdexcept>
#include <utility>

#include "nginx-module/lookup/preload.hpp"

namespace edgelink {
namespace {

// NGINX does not start until the state has been read, and systemd gives it 90 s.
constexpr std::int64_t kLongestReadMs = 60'000;
constexpr std::int64_t kClockSlackMs = 60'000;
// More than any edgelink_cache_stale.
constexpr std::int64_t kTooOldMs = std::int64_t{7} * 24 * 3600 * 1000;

std::string_view take_bytes(std::string_view& payload, std::size_t bytes) {
  if (bytes > payload.size()) throw std::runtime_error("it is damaged");
  return std::exchange(payload, payload.substr(bytes)).substr(0, bytes);
}

void replay_links(std::string_view payload, Zone& zone) {
  while (!payload.empty()) {
    StateItem item{};
    std::memcpy(&item, take_bytes(payload, sizeof item).data(), sizeof item);
    const HashedKey key = zone.hashed(split_key(take_bytes(payload, item.key_bytes)));
    zone.known_codes().add(key.hash);
    if (item.record_bytes == 0) {
      zone.revocations().add(key.hash, std::max<std::int64_t>(item.fresh_until_ms_or_seq, 0));
      zone.cache().drop(key);
      continue;
    }
    const auto record = decode_record(key.key, take_bytes(payload, item.record_bytes));
    if (!record) throw std::runtime_error("its records have another format");
    zone.cache().store(key, record->link, item.fresh_until_ms_or_seq, OpenGuard());
  }
}

// The table's size follows the zone's. So after a resize the saved one does not fit, and this is
// false.
bool replay_revocation_table(std::string_view payload, Zone& zone) {
  const std::span<SharedNumber> words = zone.revocations().words();
  if (payload.size() != words.size_bytes()) return false;
  std::memcpy(static_cast<void*>(words.data()), payload.data(), payload.size());
  return true;
}

void resume_log(const StateHeader& header, bool has_revocations, Zone& zone, const Clock& clock) {
  LogPosition& log = zone.log();
  const bool is_complete = header.complete_through >= 0;
  log.lineage.store(header.lineage);
  // The changes whose links had yet to be fetched are applied again.
  log.cursor = is_complete ? header.complete_through : header.cursor;
  log.polled_through = header.polled_through;
  log.newest_read_seq = std::max(header.newest_read_seq, header.cursor);
  log.floor = has_revocations ? header.floor : header.polled_through;
  log.phase = LogPosition::Phase::kReady;
  if (is_complete) Preload(zone).skip_load();

  // If the clock was set back, the state may be of any age.
  const std::int64_t now_ms = clock.unix_ms();
  const std::int64_t age_ms =
      header.log_read_at_ms > now_ms + kClockSlackMs
          ? kTooOldMs
          : now_ms - std::clamp(header.log_read_at_ms, now_ms - kTooOldMs, now_ms - 1);
  SavedState& saved = zone.saved();
  saved.restored_at_ms = clock.steady_ms();
  log.caught_up_at_ms = saved.restored_at_ms - age_ms;
  saved.seq = header.cursor;
  saved.header_checksum = header.checksum;
}

}  // namespace

std::optional<std::string> read_state(const std::string& folder, Zone& zone, const Clock& clock) {
  const std::string path = folder + std::string(kStateFileName);
  if (!std::filesystem::exists(path)) return std::nullopt;
  StateFile file(path, O_RDONLY | O_NOFOLLOW);
  file.read_header();
  // The table of revocations is indexed by the keys' hashes.
  zone.set_hash_seed(file.header.hash_seed);
  const std::int64_t give_up_at_ms = clock.steady_ms() + kLongestReadMs;
  std::string domains;
  bool has_revocations = false;
  try {
    std::string payload;
    for (std::uint64_t offset = sizeof(StateHeader); offset < file.header.bytes;) {
      if (clock.steady_ms() > give_up_at_ms)
        throw std::runtime_error("it takes over a minute to read");
      const FrameKind kind = file.read_frame(offset, payload);
      if (kind == FrameKind::kRevocationTable)
        has_revocations = replay_revocation_table(payload, zone);
      if (kind == FrameKind::kDomains) domains = payload;
      if (kind == FrameKind::kLinks) replay_links(payload, zone);
    }
  } catch (...) {
    zone.cache().clear();
    zone.revocations().clear();
    throw;
  }
  // The replay has filled the journal, with what the file has already.
  std::string journal;
  zone.cache().take_journal(journal);
  resume_log(file.header, has_revocations, zone, clock);
  return domains;
}

}  // namespace edgelink
