#pragma once

#include <algorithm>
#include <array>

#include "common/timeline.hpp"
#include "nginx-module/lookup/shared_table.hpp"

namespace edgelink {

// A Lineage in shared memory. Workers read it without a lock, so it includes nothing from close()
// until the end of store().
class SharedLineage {
 public:
  std::int64_t database_id() const noexcept { return database_id_; }
  std::int64_t timeline() const noexcept { return timeline_; }

  bool includes(std::int64_t timeline, std::int64_t seq) const noexcept {
    return (timeline != 0 && timeline == timeline_) || load().includes(timeline, seq);
  }

  // Without a timeline or ancestors while it is closed.
  Lineage load() const noexcept {
    Lineage lineage{.database_id = database_id_, .timeline = timeline_};
    std::ranges::transform(ancestors_, lineage.ancestors.begin(), [](const Ancestor& ancestor) {
      return Lineage::Ancestor{ancestor.timeline, ancestor.last_seq};
    });
    const bool is_whole = lineage.timeline != 0 && lineage.timeline == timeline_;
    return is_whole ? lineage : Lineage{.database_id = lineage.database_id};
  }

  void close() noexcept { timeline_ = 0; }

  void store(const Lineage& lineage) noexcept {
    close();
    for (std::size_t i = 0; i < ancestors_.size(); ++i) {
      ancestors_[i].timeline = lineage.ancestors[i].timeline;
      ancestors_[i].last_seq = lineage.ancestors[i].last_seq;
    }
    database_id_ = lineage.database_id;
    timeline_ = lineage.timeline;
  }

 private:
  struct Ancestor {
    SharedNumber timeline{0};
    SharedNumber last_seq{0};
  };

  SharedNumber database_id_{0};  // 0 until the zone has reached a database
  SharedNumber timeline_{0};
  std::array<Ancestor, Lineage::kMaxAncestors> ancestors_;
};

}  // namespace edgelink
