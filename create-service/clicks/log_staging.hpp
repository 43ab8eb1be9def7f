#pragma once

#include <cstdint>
#include <map>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/clicks/click_store.hpp"

namespace edgelink {

class Service;

// Puts one CDN log's hits in the database to be counted: all of them, once, or none.
class LogStaging {
 public:
  explicit LogStaging(Connection& connection);

  // Call for each request's line, hit or not, after add() for its hit. Returns true if the file up
  // to here has been imported before; what was added so far is then dropped.
  bool note_request(std::string_view line, Time time);
  void add(const ClickRow& row);

  // The name of an earlier file that starts with the same request but is not the start of this one.
  // Empty if there is none, or if this one brings no new hit.
  std::string overlapping_file() const;

  // Stores nothing if no hit is left.
  void commit(std::string_view name);

 private:
  void find_files_with_same_start();
  void store_batch();
  bool has_hits() const { return batch_.clicks() > 0 || !stored_batches_.empty(); }

  Connection& connection_;
  Transaction transaction_;
  ClickBatchBuilder batch_;
  std::vector<std::int64_t> stored_batches_;

  std::string first_digest_;
  std::string digest_;
  std::int64_t requests_ = 0;
  Time last_request_at_;
  // Names by digest, of the earlier files with the same start whose end this one has not passed.
  std::map<std::string, std::string> unmatched_files_;
};

// Counts what is staged, in short transactions, until there is no more or a stop is requested.
AddedClicks count_staged_hits(Service& service, const std::stop_token& stop);

}  // namespace edgelink
