#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "nginx-module/lookup/log_follower.hpp"
#include "nginx-module/lookup/transport.hpp"

namespace edgelink::test {

struct ModelLink {
  std::string code;
  std::optional<std::int64_t> expires_at_ms;
};

// PostgreSQL as nothing but its history. A server has the first `length` changes of it.
struct ModelDatabase {
  enum class Kind { kCreate, kImport, kUnlistedImport, kDisable, kRestore, kEdit };
  struct Change {
    std::int64_t seq;
    Kind kind;
    const ModelLink* link;
    std::string_view target;  // no two changes share one; empty for a disable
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
    Answer answer{Answer::Kind::kAbsent, tier, {.timeline = kId, .read_seq = head(length)}};
    if (const Change* change = latest(link, length)) {
      answer.kind = Answer::Kind::kRecord;
      answer.record.link.expires_at_ms = link.expires_at_ms;
      answer.record.link.target = change->target;
    }
    return answer;
  }

  PollReply poll(const PollRequest& request, std::size_t length, bool from_primary,
                 std::int64_t clock_us) const {
    using Effect = LoggedChange::Effect;
    PollReply reply{.database_id = kId,
                    .head_seq = head(length),
                    .from_primary = from_primary,
                    .pruned_through = std::min(pruned_through, head(length)),
                    .clock_us = clock_us,
                    .gap_bounds = gaps_through(head(length)),
                    .gap_is_open = gap_is_open || !from_primary};
    for (std::size_t i = 0; i < length; ++i) {
      const auto& [seq, kind, link, target] = history[i];
      if (seq <= reply.pruned_through) continue;
      reply.has_cursor_row |= seq == request.after_seq;
      const Effect effect = kind == Kind::kCreate ? Effect::kCreated
                            : kind == Kind::kImport || kind == Kind::kUnlistedImport
                                ? Effect::kImported
                                : Effect::kRevoked;
      if (seq > request.after_seq && reply.changes.size() < request.max_changes &&
          (effect == Effect::kRevoked || !request.revocations_only)) {
        reply.changes.push_back(
            {seq, effect, {.code = kind == Kind::kUnlistedImport ? unlisted_code : link->code}});
      }
    }
    return reply;
  }

  struct Page {
    bool has_log_cursor = false;
    std::string keys;
    std::string next;
  };

  Page page(const CodePageRequest& request, std::size_t length, std::size_t most) const {
    Page page{.has_log_cursor = request.log_cursor == std::min(pruned_through, head(length))};
    std::set<std::string> codes;
    for (std::size_t i = 0; i < length; ++i) {
      page.has_log_cursor |=
          history[i].seq == request.log_cursor && history[i].seq > pruned_through;
      if (history[i].link->code > request.page_cursor) codes.insert(history[i].link->code);
    }
    for (const std::string& code : codes) {
      page.keys += "/" + code + " ";
      if (--most > 0) continue;
      page.next = code;
      break;
    }
    return page;
  }

  // As log_link_changes() does, but where that draws a jump at random, this passes all earlier
  // ones.
  void append(Kind kind, const ModelLink& link, std::string_view target, std::int64_t clock_us) {
    const std::int64_t old_head = head(history.size());
    std::int64_t seq = std::max(old_head, clock_us) + 1;
    if (gap_is_open) {
      if (old_head >= clock_us) seq += std::int64_t{1'000'000'000} << jumps++;
      gap_bounds.insert(gap_bounds.end(), {old_head + 1, seq});
      gap_is_open = false;
    }
    history.push_back({seq, kind, &link, target});
  }

  // A restart if it loses nothing, and otherwise a failover or a restore.
  void go_back_to(std::size_t length) {
    history.resize(length);
    replica_length = std::min(replica_length, length);
    pruned_through = std::min(pruned_through, head(length));
    gap_bounds = gaps_through(head(length));
    gap_is_open = true;
  }

  bool has_had_head(std::int64_t seq) const {
    return seq == 0 || std::ranges::count(history, seq, &Change::seq) != 0;
  }

  std::vector<std::int64_t> gaps_through(std::int64_t seq) const {
    std::vector<std::int64_t> bounds = gap_bounds;
    while (!bounds.empty() && bounds.back() > seq) {
      bounds.resize(bounds.size() - 2);
    }
    return bounds;
  }

  std::vector<Change> history;
  std::vector<std::int64_t> gap_bounds;
  bool gap_is_open = true;
  std::string_view unlisted_code;  // what release 1.0.0 logs as an import's code
  std::int64_t jumps = 0;
  std::size_t replica_length = 0;
  std::int64_t pruned_through = 0;
};

}  // namespace edgelink::test
