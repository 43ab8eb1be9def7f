#include "create-service/postgres/losses.hpp"

#include <algorithm>
#include <array>

#include "create-service/base/log.hpp"
#include "create-service/base/metrics.hpp"
#include "create-service/base/printable.hpp"

namespace edgelink {
namespace {

Counter losses_counted{"edgelink_losses_total",
                       "What the service gave up on, by kind: alias_purges, cdn_purges, edges, "
                       "log_gaps or worker_commits.",
                       {"kind"}};

struct LossKind {
  std::string_view name;
  const char* description;
  std::string_view remedy;
};

// In the order of Loss.
constexpr std::array<LossKind, 5> kLossKinds{{
    {"alias_purges", "new aliases waited too long for their purge, and were dropped from the queue",
     "The CDN's 404s for them have lapsed by now. Raise its rate, or set aliases = false for it."},
    {"cdn_purges", "forgot a CDN that has left the settings, and the purges queued for it",
     "If that CDN still serves short links, purge all of it and list it under [[cdn]] again."},
    {"edges", "forgot a silent edge",
     "Make sure that it is gone, since takedowns no longer wait for it. Stop edges gracefully."},
    {"log_gaps", "the change log was pruned past a consumer's cursor",
     "Edges refill Redis, and a CDN was purged from the links' history. Repeat any purge by hand "
     "from that time, and keep cleanup.keep_log above the longest outage."},
    {"worker_commits", "a Citus worker has lost writes that were never acknowledged",
     "Repeat the takedowns that failed at that time. Give each worker a synchronous replica."},
}};

}  // namespace

void report_loss(Database& database, Loss loss, std::string_view subject, std::int64_t amount) {
  const LossKind& kind = kLossKinds.at(static_cast<std::size_t>(loss));
  losses_counted.add({kind.name}, static_cast<std::uint64_t>(amount));
  log_warning(kind.description, {{"name", subject}, {"count", amount}});
  database.query(R"(
      WITH lapsed AS (
        DELETE FROM losses WHERE lost_at < now() - interval '1 day' AND (kind, subject) <> ($1, $2))
      INSERT INTO losses AS old (kind, subject, amount) VALUES ($1, $2, $3)
      ON CONFLICT (kind, subject) DO UPDATE
      SET amount = $3 + CASE WHEN old.lost_at < now() - interval '1 day' THEN 0 ELSE old.amount END,
          lost_at = now())",
                 {kind.name, printable(subject.substr(0, 255)), amount});
}

void export_loss_counters() {
  for (const LossKind& kind : kLossKinds) {
    losses_counted.add({kind.name}, 0);
  }
}

std::vector<RecentLoss> recent_losses(Database& database) {
  std::vector<RecentLoss> losses;
  for (const Row row : database.query(R"(
      SELECT kind, subject, amount, lost_at FROM losses
      WHERE lost_at BETWEEN now() - interval '1 day' AND now() + interval '1 day'
      ORDER BY lost_at DESC LIMIT 20)")) {
    const auto* kind = std::ranges::find(kLossKinds, row.text(0), &LossKind::name);
    if (kind == kLossKinds.end()) continue;  // a later release's
    losses.push_back(
        {kind->description, kind->remedy, std::string(row.text(1)), row.integer(2), row.time(3)});
  }
  return losses;
}

}  // namespace edgelink
