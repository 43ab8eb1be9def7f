#include "create-service/abuse/blocklists.hpp"

#include <fmt/format.h>
#include <malloc.h>
#include <sys/stat.h>

#include <utility>

#include "create-service/abuse/blocklist_file.hpp"
#include "create-service/base/files/input_stream.hpp"
#include "create-service/base/log.hpp"
#include "create-service/base/metrics.hpp"
#include "create-service/base/settings.hpp"

namespace edgelink {
namespace {

Gauge blocklist_entries{
    "edgelink_blocklist_entries", "Entries in use from each blocklist file.", {"file"}};
Gauge blocklist_skipped_lines{"edgelink_blocklist_skipped_lines",
                              "Lines of each blocklist file that cannot be used.",
                              {"file"}};
Gauge blocklist_failing{
    "edgelink_blocklist_failing",
    "1 while a blocklist file cannot be read and its earlier entries stay in use.",
    {"file"}};

// Changes when the file is written, replaced, removed or given other permissions.
std::string file_stamp(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {};
  return fmt::format("{} {} {}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

Blocklist allowed_hosts(const Settings& settings) {
  return Blocklist([&](const OnBlocklistEntry& add) {
    std::string host;
    for (const std::string& name : settings.text_list("abuse.allowed_hosts")) {
      if (const char* fault = normalise_host_name(name, host)) {
        settings.refuse("abuse.allowed_hosts", fmt::format("lists \"{}\", which {}", name, fault));
      }
      add({host});
    }
  });
}

}  // namespace

Blocklists::Blocklists(const Settings& settings) : allowed_(allowed_hosts(settings)) {
  for (const std::string& path : settings.text_list("abuse.blocklists")) {
    const std::string stamp = file_stamp(path);
    try {
      load(files_.emplace_back(File{path, stamp, stamp}), false);
    } catch (const InputError& error) {
      settings.refuse("abuse.blocklists",
                      fmt::format("names {}, which cannot be used: {}", path, error.what()));
    }
  }
  first_digest_ = digest();
}

void Blocklists::load(File& file, bool note_gains) {
  BlocklistGains gains;
  SkippedLines skipped;
  const auto read = [&](const OnBlocklistEntry& add) {
    InputStream input(file.path);
    skipped = read_blocklist(input, [&](const BlocklistEntry& entry) {
      add(entry);
      if (note_gains && gains.size() <= kMaxGainedHosts && !file.list.has(entry))
        gains.emplace(entry.host);
    });
  };
  Blocklist list(read, &file.list);
  blocklist_skipped_lines.set({file.path}, static_cast<double>(skipped.count));
  if (skipped.count > 0) {
    log_warning("skipped unusable lines of a blocklist",
                {{"file", file.path}, {"lines", skipped.count}, {"first", skipped.first}});
  }
  // Hashes cannot tell which host an exception that has gone was for, so every link is checked.
  if (note_gains && !list.has_same_exceptions(file.list)) gains = {kEveryHost};
  if (list.entries() == 0) log_warning("a blocklist is empty", {{"file", file.path}});
  {
    const std::unique_lock lock(mutex_);
    std::swap(file.list, list);
    gains_.merge(gains);
    if (gains_.size() > kMaxGainedHosts) gains_ = {kEveryHost};
  }
  // Otherwise the allocator keeps what each reload frees, several times the list's size.
  list = {};
  malloc_trim(0);
  blocklist_entries.set({file.path}, static_cast<double>(file.list.entries()));
  blocklist_failing.set({file.path}, 0);
}

void Blocklists::reload_changed() {
  for (File& file : files_) {
    const std::string stamp = file_stamp(file.path);
    const bool still = std::exchange(file.stamp_seen, stamp) == stamp;
    if (!still || std::exchange(file.stamp_read, stamp) == stamp) continue;
    try {
      load(file, true);
      log_info("reloaded a blocklist", {{"file", file.path}, {"entries", file.list.entries()}});
    } catch (const InputError& error) {
      blocklist_failing.set({file.path}, 1);
      log_error("cannot reload a blocklist; its earlier entries stay",
                {{"file", file.path}, {"cause", error.what()}});
    }
  }
}

std::optional<BlocklistMatch> Blocklists::match(const TargetParts& target,
                                                Forwarding forwarding) const {
  if (files_.empty()) return std::nullopt;
  const std::shared_lock lock(mutex_);
  for (const File& file : files_) {
    const auto host = file.list.match(target, forwarding);
    if (host && !is_allowed(target)) return BlocklistMatch{file.path, *host};
  }
  return std::nullopt;
}

std::int64_t Blocklists::digest() const {
  const std::shared_lock lock(mutex_);
  std::uint64_t sum = 3 * allowed_.digest();
  for (const File& file : files_) {
    sum += file.list.digest();
  }
  return static_cast<std::int64_t>(sum);
}

BlocklistGains Blocklists::take_gains() {
  const std::unique_lock lock(mutex_);
  return std::exchange(gains_, {});
}

}  // namespace edgelink
