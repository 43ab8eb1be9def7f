#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "nginx-module/lookup/zone.hpp"
#include "nginx-module/state/state_file.hpp"

namespace edgelink {

// Fills a new zone, which no other process uses yet, from the state in `folder`. Returns the list
// of domains, or nothing if there is no state. If the state is of no use, it leaves the zone empty
// and throws the reason.
std::optional<std::string> read_state(const std::string& folder, Zone& zone, const Clock& clock);

// Keeps a zone's state on disk. Its process may wait for the disk, and may be killed at any point.
//
// It appends what the cache's journal names, and only then raises SavedState::seq. Now and then it
// writes a new file from the whole zone, a part at each step so that revocations do not wait.
class StateWriter {
 public:
  static constexpr std::int64_t kStepEveryMs = 10;

  struct Stepped {
    bool has_more = false;
    std::string fault;
  };

  StateWriter(std::string folder, Zone& zone, const Clock& clock,
              std::function<std::string_view()> current_domains);

  Stepped step();

 private:
  std::int64_t seq_without_own_file() const;
  bool hold_folder();
  bool save();
  bool should_rewrite(const StateHeader& position);
  void begin_rewrite();
  bool continue_rewrite();
  void append_links(std::string_view keys, std::initializer_list<StateFile*> files);
  bool commit(StateFile& file, const StateHeader& position);
  void discard() noexcept;
  std::optional<StateHeader> header_on_disk() const;

  const std::string folder_path_, path_, new_path_;
  Zone& zone_;
  const Clock& clock_;
  const std::function<std::string_view()> current_domains_;
  // Open while this process has the lock on it.
  std::unique_ptr<DiskFile> folder_;
  bool is_locked_out_ = false;
  // The file that is being kept up, and the one that will replace it. Either may be null.
  std::unique_ptr<StateFile> file_, new_file_;
  StateHeader committed_;
  ListingPlace place_;
  std::string domains_;
  // By the steady clock.
  std::int64_t locked_at_ms_ = 0;
  std::int64_t committed_at_ms_ = 0;
  std::int64_t check_at_ms_ = 0;
  std::int64_t retry_at_ms_ = 0;
};

}  // namespace edgelink
