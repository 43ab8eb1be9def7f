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
    std::int64_t timeline;
    std::string_view target;  // no two changes share one; empty for a disable
  };
  static constexpr std::int64_t kId = 42;
  static constexpr std::int64_t kFirstTimeline = 1;

  std::int64_t head(std::size_t length) const { return length == 0 ? 0 : history[length - 1].seq; }

  const Change* latest(const ModelLink& link, std::size_t length) const {
    while (length-- > 0) {
      if (history[length].link == &link) return &history[length];
    }
    return nullptr;
  }

  Answer read(const ModelLink& link, std::size_t length, Tier tier) const {
    Answer answer{
        Answer::Kind::kAbsent,
        tier,
        {.timeline = lineage(length, tier != Tier::kReplica).timeline, .read_seq = head(length)}};
    if (const Change* change = latest(link, length)) {
      answer.kind = Answer::Kind::kRecord;
      answer.record.link.expires_at_ms = link.expires_at_ms;
      answer.record.link.target = change->target;
    }
    return answer;
  }

  PollReply poll(const PollRequest& request, std::size_t length, bool from_primary) const {
    using Effect = LoggedChange::Effect;
    PollReply reply{.lineage = lineage(length, from_primary),
                    .head_seq = head(length),
                    .from_primary = from_primary,
                    .pruned_through = std::min(pruned_through, head(length))};
    for (std::size_t i = 0; i < length; ++i) {
      const auto& [seq, kind, link, its_timeline, target] = history[i];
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
    std::int64_t timeline = 0;
    std::int64_t head_seq = 0;
    std::string keys;
    std::string next;
  };

  Page page(const CodePageRequest& request, std::size_t length, bool from_primary,
            std::size_t most) const {
    Page page{lineage(length, from_primary).timeline, head(length)};
    std::set<std::string> codes;
    for (std::size_t i = 0; i < length; ++i) {
      const bool is_due = request.after_seq ? history[i].seq > *request.after_seq &&
                                                  history[i].seq <= request.log_cursor
                                            : history[i].link->code > request.page_cursor;
      if (is_due) codes.insert(history[i].link->code);
    }
    for (const std::string& code : codes) {
      page.keys += "/" + code + " ";
      if (request.after_seq || --most > 0) continue;
      page.next = code;
      break;
    }
    if (request.after_seq >= pruned_through) page.next = std::to_string(request.log_cursor);
    return page;
  }

  // As link_log_head has it. A replica is on the timeline of its newest change.
  Lineage lineage(std::size_t length, bool is_primary) const {
    std::vector<Lineage::Ancestor> line;
    if (is_primary) line.push_back({timeline});
    for (std::size_t i = length; i-- > 0;) {
      if (line.empty() || line.back().timeline != history[i].timeline) {
        line.push_back({history[i].timeline, history[i].seq});
      }
    }
    line.push_back({kFirstTimeline, 0});
    Lineage result{.database_id = kId, .timeline = line[0].timeline};
    line.resize(1 + Lineage::kMaxAncestors);
    std::copy(line.begin() + 1, line.end(), result.ancestors.begin());
    return result;
  }

  void append(Kind kind, const ModelLink& link, std::string_view target, std::int64_t clock_us) {
    history.push_back(
        {std::max(head(history.size()), clock_us) + 1, kind, &link, timeline, target});
  }

  // A restart if it loses nothing, and otherwise a failover, a restore or a copy.
  void go_back_to(std::size_t length, std::int64_t new_timeline) {
    history.resize(length);
    replica_length = std::min(replica_length, length);
    pruned_through = std::min(pruned_through, head(length));
    timeline = new_timeline;
  }

  // Once the clock has been set back, a lost seq may be used again on another timeline.
  bool includes(std::int64_t a_timeline, std::int64_t seq) const {
    return lineage(history.size(), true).includes(a_timeline, seq);
  }

  std::vector<Change> history;
  std::int64_t timeline = kFirstTimeline + 1;
  std::string_view unlisted_code;  // an import's code, as a user's own SQL logs it
  std::size_t replica_length = 0;
  std::int64_t pruned_through = 0;
};

}  // namespace edgelink::test
