#include "create-service/abuse/blocks.hpp"

#include "common/text.hpp"

namespace edgelink {

Block Block::from_row(const Row& row) {
  return {.id = row.integer("id"),
          .kind = std::string(row.text("kind")),
          .subject = std::string(row.text("subject")),
          .reason = std::string(row.text("reason")),
          .blocked_by = std::string(row.text("blocked_by")),
          .created_at = row.time("created_at")};
}

std::vector<Block> all_blocks(Database& database) {
  std::vector<Block> blocks;
  for (const Row row : database.query("SELECT * FROM blocks ORDER BY id")) {
    blocks.push_back(Block::from_row(row));
  }
  return blocks;
}

Block store_block(Database& database, const Block& block) {
  constexpr std::int64_t kMaxBlocks = 10'000;
  constexpr Duration kLastSweepDelay = std::chrono::seconds(15);
  const Result stored = database.query(
      R"(
      INSERT INTO blocks (kind, subject, reason, blocked_by, sweep_at)
      SELECT $1, $2, $3, $4, now() + $5
      WHERE (SELECT count(*) FROM blocks WHERE (kind, subject) <> ($1, $2)) < $6
      ON CONFLICT (kind, subject) DO UPDATE
      SET sweep_at = excluded.sweep_at, reason = coalesce(nullif($3, ''), blocks.reason)
      RETURNING *)",
      {block.kind, block.subject, block.reason, block.blocked_by, kLastSweepDelay, kMaxBlocks});
  if (stored.empty()) {
    throw std::runtime_error("there are already 10,000 blocks; move hosts to a blocklist file");
  }
  return Block::from_row(stored[0]);
}

bool delete_block(Database& database, const Block& block) {
  constexpr const char* kSql = "DELETE FROM blocks WHERE kind = $1 AND subject = $2";
  return database.query(kSql, {block.kind, block.subject}).affected() > 0;
}

void Blocks::refresh() {
  const std::lock_guard one_at_a_time(refreshing_);
  // Ids are never reused, so any mix of new and lifted blocks changes this.
  const std::string version(
      database_.query("SELECT concat(count(*), ' ', sum(id)) FROM blocks")[0].text(0));
  if (version == version_) return;
  BySubject hosts;
  BySubject owners;
  for (const Block& block : all_blocks(database_)) {
    (block.kind == "host" ? hosts : owners).emplace(block.subject, block);
  }
  const std::unique_lock lock(mutex_);
  hosts_.swap(hosts);
  owners_.swap(owners);
  count_ = static_cast<std::int64_t>(hosts_.size() + owners_.size());
  version_ = version;
}

bool Blocks::has_any() {
  if (!is_loaded()) refresh();
  return count_ > 0;
}

std::optional<Block> Blocks::on_host(std::string_view host) {
  if (!has_any()) return std::nullopt;
  const std::shared_lock lock(mutex_);
  for (; !host.empty(); take_until(host, '.')) {
    if (const auto found = hosts_.find(host); found != hosts_.end()) return found->second;
  }
  return std::nullopt;
}

std::optional<Block> Blocks::on_owner(std::string_view owner) {
  if (!has_any()) return std::nullopt;
  const std::shared_lock lock(mutex_);
  const auto found = owners_.find(owner);
  if (found == owners_.end()) return std::nullopt;
  return found->second;
}

}  // namespace edgelink
