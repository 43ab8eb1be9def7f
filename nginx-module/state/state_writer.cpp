#include "nginx-module/state/state.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <random>
#include <system_error>
#include <vector>

#include "common/text.hpp"
#include "nginx-module/lookup/preload.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kFrameBytes = 256 << 10;
constexpr std::uint64_t kRewriteBytesInAStep = 4 << 20;
// No proof waits for new links or for the last poll's time, so those are committed less often.
constexpr std::int64_t kCommitLinksMs = 100;
constexpr std::int64_t kCommitTimeMs = 500;
constexpr std::int64_t kCheckFileMs = 1000;
constexpr std::int64_t kRetryAfterFaultMs = 10'000;
// The lock passes on within a moment in a reload, and once the old master quits in an upgrade.
constexpr std::int64_t kLongestHandOverMs = 60'000;

// An erased target stays in the file until that is written anew. The wait grows with the file, so
// that an edge whose links keep changing writes about 100 kB a second for this.
std::int64_t rewrite_delay_ms(std::uint64_t file_bytes) {
  return std::clamp<std::int64_t>(static_cast<std::int64_t>(file_bytes / 100), 5000, 3'600'000);
}

}  // namespace

StateWriter::StateWriter(std::string folder, Zone& zone, const Clock& clock,
                         std::function<std::string_view()> current_domains)
    : folder_path_(std::move(folder)),
      path_(folder_path_ + std::string(kStateFileName)),
      new_path_(path_ + ".new"),
      zone_(zone),
      clock_(clock),
      current_domains_(std::move(current_domains)),
      locked_at_ms_(clock.steady_ms()) {}

StateWriter::Stepped StateWriter::step() {
  Stepped stepped;
  const std::int64_t now = clock_.steady_ms();
  try {
    if (now >= retry_at_ms_ && hold_folder()) {
      stepped.has_more = save();
    } else if (is_locked_out_ && now - locked_at_ms_ > kLongestHandOverMs) {
      stepped.fault = "another NGINX keeps it, so this one does not";
    }
  } catch (const std::exception& error) {
    discard();
    retry_at_ms_ = now + kRetryAfterFaultMs;
    stepped.fault = std::string(error.what()) + "; the edge goes on without it";
  }
  if (!file_ && !zone_.saved().is_in_doubt) zone_.saved().seq = seq_without_own_file();
  zone_.saved().bytes = file_ ? static_cast<std::int64_t>(file_->header.bytes) : 0;
  return stepped;
}

// Proofs count on the saved seq. While this process keeps no file, the edge could still restart
// from one that is left over or that another process writes, so that file sets the limit.
std::int64_t StateWriter::seq_without_own_file() const {
  const std::int64_t cursor = zone_.log().cursor;
  const Lineage own = zone_.log().lineage.load();
  const std::optional<StateHeader> other = header_on_disk();
  // Whoever has the lock may be about to put a file there, with any cursor.
  if (!other) return is_locked_out_ ? 0 : cursor;
  // An NGINX that follows another database writes none of our links.
  if (!folder_ && other->lineage.database_id != own.database_id) return cursor;
  return std::max<std::int64_t>(std::min(own.shared_through(other->lineage), other->cursor), 0);
}

// Old and new managers overlap in a reload, and old and new masters in a binary upgrade.
bool StateWriter::hold_folder() {
  if (folder_) return true;
  auto folder = std::make_unique<DiskFile>(folder_path_, O_RDONLY | O_DIRECTORY);
  is_locked_out_ = !folder->try_lock();
  if (is_locked_out_) return false;
  folder_ = std::move(folder);
  locked_at_ms_ = clock_.steady_ms();
  std::filesystem::remove(new_path_);
  const std::optional<StateHeader> header = header_on_disk();
  if (header && header->checksum != 0 && header->checksum == zone_.saved().header_checksum &&
      access(path_.c_str(), W_OK) == 0) {
    file_ = std::make_unique<StateFile>(path_, O_RDWR | O_NOFOLLOW);
    file_->header = committed_ = *header;
  }
  return true;
}

// Returns whether a rewrite is under way.
bool StateWriter::save() {
  // The position is read before the journal and the domains, which then have every change up to it.
  const LogPosition& log = zone_.log();
  const std::int64_t epoch = log.epoch;
  if (!log.is_ready()) return false;
  StateHeader position;
  position.log_read_at_ms = clock_.unix_ms() - log.lag_ms(clock_.steady_ms());
  const std::int64_t fetched = zone_.preload().fetched_through;
  position.lineage = log.lineage.load();
  if (position.lineage.timeline == 0) return false;
  position.cursor = log.cursor;
  position.floor = log.floor;
  if (Preload(zone_).has_every_key()) position.complete_through = fetched;

  // If this process is killed, the keys that it took from the journal are lost. So until they are
  // on disk, no other writer may go on with the file.
  zone_.saved().header_checksum = 0;
  std::string keys;
  if (!zone_.cache().take_journal(keys) || epoch != log.epoch) {
    // Changes are missing, so the file must be written anew, and proofs wait for that. If a rewrite
    // is under way already, the disk may never keep up. Then the old file is removed, which frees
    // the proofs.
    if (new_file_) discard();
    file_.reset();
    if (epoch != log.epoch) return false;
  }
  if (const std::string_view domains = current_domains_(); domains != domains_) {
    domains_ = domains;
    for (StateFile* file : {file_.get(), new_file_.get()}) {
      if (file != nullptr) file->append(FrameKind::kDomains, domains);
    }
  }
  if (!new_file_ && should_rewrite(position)) begin_rewrite();
  append_links(keys, {file_.get(), new_file_.get()});
  if (new_file_ && !continue_rewrite()) {
    committed_ = {};
    commit(*new_file_, position);
    std::filesystem::rename(new_path_, path_);
    folder_->sync();
    zone_.saved().is_in_doubt = false;
    file_ = std::move(new_file_);
  }
  if (file_ && commit(*file_, position)) {
    zone_.saved().seq = position.cursor;
    zone_.saved().header_checksum = file_->header.checksum;
  }
  return new_file_ != nullptr;
}

bool StateWriter::should_rewrite(const StateHeader& position) {
  if (!file_) {
    // Another process may have saved a later revocation than this zone has heard of.
    const std::optional<StateHeader> other = header_on_disk();
    return !other || zone_.log().caught_up_at_ms >= locked_at_ms_ ||
           (position.lineage.includes(other->lineage.timeline, other->cursor) &&
            other->cursor <= position.cursor);
  }
  if (clock_.steady_ms() < check_at_ms_) return false;
  check_at_ms_ = clock_.steady_ms() + kCheckFileMs;
  const StateHeader& header = file_->header;
  const bool has_former_answers =
      header.revoked_at_ms != 0 &&
      std::abs(clock_.unix_ms() - header.revoked_at_ms) >= rewrite_delay_ms(header.bytes);
  // A link takes up to twice the room in the file that it takes in the zone.
  const std::uint64_t needed_bytes = 2 * zone_.cache().stats().used_bytes +
                                     zone_.revocations().words().size_bytes() + domains_.size();
  const bool is_deleted = file_->status().st_nlink == 0;
  return has_former_answers || is_deleted || header.bytes > 3 * needed_bytes / 2 + kFrameBytes;
}

void StateWriter::begin_rewrite() {
  std::filesystem::remove(new_path_);
  new_file_ = std::make_unique<StateFile>(new_path_, O_RDWR | O_CREAT | O_EXCL);
  std::random_device random;
  new_file_->header.file_id = std::uniform_int_distribution<std::uint64_t>()(random);
  new_file_->header.hash_seed = zone_.hash_seed();
  place_ = {};
  const std::span<SharedNumber> words = zone_.revocations().words();
  std::vector<std::int64_t> table(words.size());
  std::copy(words.rbegin(), words.rend(), table.rbegin());
  new_file_->append(FrameKind::kRevocationTable,
                    {reinterpret_cast<const char*>(table.data()), words.size_bytes()});
  new_file_->append(FrameKind::kDomains, domains_);
}

// False once it has every link.
bool StateWriter::continue_rewrite() {
  const std::uint64_t stop_at = new_file_->header.bytes + kRewriteBytesInAStep;
  bool has_more = true;
  while (has_more && new_file_->header.bytes < stop_at) {
    std::string keys;
    while (has_more && keys.size() < kFrameBytes / 32) {
      has_more = zone_.cache().list_links(place_, keys);
    }
    append_links(keys, {new_file_.get()});
  }
  // Otherwise the last step would wait for the whole file, and revocations with it.
  new_file_->sync();
  return has_more;
}

// Each link is written as the zone has it now. Whatever happens to it later is in a later journal.
void StateWriter::append_links(std::string_view keys, std::initializer_list<StateFile*> files) {
  const std::int64_t revoked_seq = zone_.log().polled_through;
  std::string payload;
  CachedLink found;
  bool has_revocation = false;
  while (!keys.empty()) {
    const bool is_revoked = keys.front() == kRevokedMark;
    const std::string_view name = take_until(keys, '\0').substr(1);
    const HashedKey key = zone_.hashed(split_key(name));
    const auto add = [&](std::int64_t number, std::string_view record) {
      const StateItem item{number, static_cast<std::uint32_t>(name.size()),
                           static_cast<std::uint32_t>(record.size())};
      payload.append(bytes_of(item)).append(name).append(record);
    };
    if (is_revoked) {
      add(revoked_seq, {});
      has_revocation = true;
    } else if (zone_.cache().peek(key, found)) {
      add(found.fresh_until_ms, encode_record(key.key, {found.link}));
    }
    if (payload.empty() || (payload.size() < kFrameBytes && !keys.empty())) continue;
    for (StateFile* file : files) {
      if (file == nullptr) continue;
      // A file that has no links yet cannot have a former answer.
      const bool has_links = file != new_file_.get() || place_.shard + place_.bucket > 0;
      if (has_revocation && has_links && file->header.revoked_at_ms == 0) {
        file->header.revoked_at_ms = clock_.unix_ms();
      }
      file->append(FrameKind::kLinks, payload);
    }
    payload.clear();
  }
}

// Returns whether the header now covers all that was appended. Frames reach the disk before the
// header that counts them.
bool StateWriter::commit(StateFile& file, const StateHeader& position) {
  StateHeader& header = file.header;
  const bool has_frames = header.bytes != committed_.bytes;
  const bool has_moved = position.lineage.timeline != committed_.lineage.timeline ||
                         position.cursor != committed_.cursor ||
                         position.complete_through != committed_.complete_through;
  const bool is_due =
      has_frames ? clock_.steady_ms() - committed_at_ms_ >= kCommitLinksMs
                 : std::abs(position.log_read_at_ms - committed_.log_read_at_ms) >= kCommitTimeMs;
  if (!has_moved && !is_due) return !has_frames;
  header.lineage = position.lineage;
  header.cursor = position.cursor;
  header.floor = position.floor;
  header.complete_through = position.complete_through;
  header.log_read_at_ms = position.log_read_at_ms;
  header.polled_through = zone_.log().polled_through;
  header.newest_read_seq = zone_.log().newest_read_seq;
  if (has_frames) file.sync();
  file.write_header();
  if (has_moved) file.sync();
  committed_ = header;
  committed_at_ms_ = clock_.steady_ms();
  return true;
}

// An outdated file must not be believed. Removing it works even when the disk is full.
void StateWriter::discard() noexcept {
  file_.reset();
  new_file_.reset();
  if (!folder_) return;
  unlink(new_path_.c_str());
  zone_.saved().is_in_doubt = true;
  try {
    if (unlink(path_.c_str()) != 0 && std::filesystem::exists(path_)) {
      DiskFile(path_, O_WRONLY | O_TRUNC | O_NOFOLLOW).sync();
    }
    folder_->sync();
    zone_.saved().is_in_doubt = false;
  } catch (const std::exception&) {
    retry_at_ms_ = clock_.steady_ms() + kRetryAfterFaultMs;
  }
}

// Empty if there is no state that an edge could start from.
std::optional<StateHeader> StateWriter::header_on_disk() const {
  try {
    StateFile file(path_, O_RDONLY | O_NOFOLLOW);
    file.read_header();
    return file.header;
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::no_such_file_or_directory) return std::nullopt;
    // A file that cannot be read now may be read at the next start, by root or from a mended disk.
    // So it counts as a file of ours that has no revocation at all.
    return StateHeader{.lineage = zone_.log().lineage.load()};
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

}  // namespace edgelink
