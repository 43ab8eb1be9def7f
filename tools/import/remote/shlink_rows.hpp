#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <unordered_set>

#include "create-service/base/json.hpp"
#include "tools/import/formats/readers.hpp"
#include "tools/import/remote/page_journal.hpp"
#include "tools/import/remote/retrying_client.hpp"

namespace edgelink {

struct ShlinkServer {
  std::string url;  // what comes before /rest/
  std::string api_key;
};

// The links of a running Shlink, page by page. A row's line is its place in Shlink's list.
// Throws InputError, which never has the API key.
class ShlinkRows final : public RowSource {
 public:
  // If it is `resumable`, it keeps a journal in the working directory until forget_progress().
  ShlinkRows(const ShlinkServer& server, bool resumable, ColumnChoices choices, Warnings& warnings,
             RetryingClient::OnWait on_wait);

  bool next(SourceRow& row) override;
  bool would_wait() const override { return links_.empty(); }

  // As the server last counted them.
  std::uint64_t total() const { return static_cast<std::uint64_t>(total_); }
  void forget_progress() const;

 private:
  HttpReply get(const std::string& path);
  // {"data": [link...], "pagination": {...}} as Shlink sends it, with each link's `redirectRules`.
  Json ask_for_page(std::int64_t number);
  void add_rules(Json& link);
  void ask_for_domains();
  Json next_page();
  void take_page(Json page);

  ShlinkServer server_;
  RetryingClient client_;
  int version_ = 3;
  bool has_rules_route_ = true;
  std::optional<PageJournal> journal_;
  JsonRowReader reader_;
  Warnings& warnings_;
  std::deque<Json> links_;
  std::optional<std::vector<SourceRow>> domains_;  // asked for after the links
  std::int64_t page_number_ = 1;
  bool ended_ = false;
  std::int64_t total_ = 0;
  std::uint64_t line_ = 0;
  // Creates and deletes during the import move links between pages, so some come twice.
  std::deque<std::string> recent_in_order_;
  std::unordered_set<std::string> recent_;
};

}  // namespace edgelink
