#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "nginx-module/lookup/log_follower.hpp"
#include "nginx-module/lookup/transport.hpp"

namespace edgelink::test {

struct ModelLink {
  std::string code;
  std::string target;
  std::optional<std::int64_t> expires_at_ms;
};

// PostgreSQL as nothing but its history. A server has the first `length` changes of it.
struct ModelDatabase {
  enum class Kind { kCreate, kImport, kDisable, kRestore };
  struct Change {
    std::int64_t seq;
    Kind kind;
    const ModelLink* link;
  };
  static constexpr std::int64_t kId = 42;

  std::int64_t head(std::size_t length) const { return length == 0 ? 0 : history[length - 1].seq; }

  const Change* latest(const ModelLink& link, std::size_t length) const {
    while (length-- > 0) {
      if (history[length].link == &link) return &history[length];
    }
    return nullptr;
  }

  Answer read(const ModelLink& link, std::size_t length, Tier tier) const {
    Answer answer{Answer::Kind::kAbsent, tier, {.database_id = kId, .read_seq = head(length)}};
    if (const Change* change = latest(link, length)) {
      answer.kind = Answer::Kind::kRecord;
      answer.record.link.expires_at_ms = link.expires_at_ms;
      if (change->kind != Kind::kDisable) answer.record.link.target = link.target;
    }
    return answer;
  }

  PollReply poll(const PollRequest& request, std::size_t length, bool from_primary,
                 std::int64_t now_ms) const {
    using Effect = LoggedChange::Effect;
    PollReply reply{.database_id = kId,
                    .head_seq = head(length),
                    .from_primary = from_primary,
                    .pruned_through = std::min(pruned_through, head(length)),
                    .clock_us = now_ms * 1000};
    for (std::size_t i = 0; i < length; ++i) {
      const auto& [seq, kind, link] = history[i];
      if (seq <= reply.pruned_through) continue;
      reply.has_cursor_row |= seq == request.after_seq;
      const Effect effect = kind == Kind::kCreate   ? Effect::kCreated
                            : kind == Kind::kImport ? Effect::kImported
                                                    : Effect::kRevoked;
      if (seq > request.after_seq && reply.changes.size() < request.max_changes &&
          (effect == Effect::kRevoked || !request.revocations_only)) {
        reply.changes.push_back({seq, effect, {.code = link->code}});
      }
    }
    return reply;
  }

  std::vector<Change> history;
  std::size_t replica_length = 0;
  std::int64_t pruned_through = 0;
};

}  // namespace edgelink::test
