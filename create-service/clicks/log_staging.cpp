#include "create-service/clicks/log_staging.hpp"

#include <algorithm>

#include "common/text.hpp"
#include "create-service/runtime/crypto.hpp"
#include "create-service/runtime/service.hpp"

namespace edgelink {

LogStaging::LogStaging(Connection& connection)
    : connection_(connection), transaction_(connection, "BEGIN ISOLATION LEVEL READ COMMITTED") {
  // Long enough to wait for another import of the same file.
  connection.set_timeout(std::chrono::hours(1));
}

bool LogStaging::note_request(std::string_view line, Time time) {
  digest_ = sha256(digest_.append(trimmed(line)));
  last_request_at_ = std::max(last_request_at_, time);
  if (++requests_ == 1) find_files_with_same_start();
  if (unmatched_files_.erase(digest_) == 0) return false;
  batch_.clear();
  connection_.query("DELETE FROM click_log_batches WHERE id = ANY ($1::bigint[])",
                    {stored_batches_});
  stored_batches_.clear();
  return true;
}

void LogStaging::find_files_with_same_start() {
  first_digest_ = digest_;
  connection_.query("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))",
                    {to_hex(first_digest_)});
  for (const Row file :
       connection_.query("SELECT digest, name FROM click_log_files WHERE first_digest = $1",
                         {Bytes{first_digest_}})) {
    unmatched_files_.emplace(file.bytes(0), file.text(1));
  }
}

void LogStaging::add(const ClickRow& row) {
  if (batch_.add(row)) return;
  store_batch();
  batch_.add(row);
}

void LogStaging::store_batch() {
  const Result stored = connection_.query(
      "INSERT INTO click_log_batches (batch) VALUES ($1) RETURNING id", {Bytes{batch_.encode({})}});
  stored_batches_.push_back(stored[0].integer(0));
  batch_.clear();
}

std::string LogStaging::overlapping_file() const {
  return has_hits() && !unmatched_files_.empty() ? unmatched_files_.begin()->second : "";
}

void LogStaging::commit(std::string_view name) {
  if (!has_hits()) return;
  if (batch_.clicks() > 0) store_batch();
  connection_.query(
      "INSERT INTO click_log_files (first_digest, digest, requests, name, last_request_at) "
      "VALUES ($1, $2, $3, $4, $5)",
      {Bytes{first_digest_}, Bytes{digest_}, requests_, name, last_request_at_});
  transaction_.commit();
}

AddedClicks count_staged_hits(Service& service, const std::stop_token& stop) {
  AddedClicks added;
  Connection connection = service.get<Database>().connection();
  while (!stop.stop_requested() &&
         !connection.query("SELECT FROM click_log_batches LIMIT 1").empty()) {
    ClickTransaction transaction(connection);
    for (const Row staged :
         connection.query("DELETE FROM click_log_batches WHERE id = (SELECT min(id) "
                          "FROM click_log_batches) RETURNING batch")) {
      const std::string bytes = staged.bytes(0);
      added += transaction.add(decode_click_batch(bytes).rows, ClickSource::kCdnLog);
    }
    transaction.commit();
  }
  return added;
}

}  // namespace edgelink
