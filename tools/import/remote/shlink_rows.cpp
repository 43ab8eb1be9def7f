#include "tools/import/remote/shlink_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "common/hash.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kRecentLinks = 20'000;

}  // namespace

ShlinkRows::ShlinkRows(const ShlinkServer& server, bool resumable, ColumnChoices choices,
                       Warnings& warnings, RetryingClient::OnWait on_wait)
    : client_(server, std::move(on_wait)),
      reader_(std::move(choices), warnings),
      warnings_(warnings) {
  if (!resumable) return;
  // Another key may see other links.
  const auto source = static_cast<std::uint32_t>(hash_bytes(server.url + ' ' + server.api_key, 0));
  journal_.emplace(fmt::format("shlink-{:08x}.pages", source));
}

bool ShlinkRows::next(SourceRow& row) {
  try {
    while (links_.empty() && !ended_) {
      take_page(next_page());
    }
  } catch (const Json::exception& error) {
    throw InputError(std::string("the answer is not from Shlink's API: ") + error.what());
  }
  if (links_.empty()) return false;
  row = {.line = ++line_, .text = json_text(links_.front()), .merges_queries = true};
  reader_.fill(std::move(links_.front()), row);
  links_.pop_front();
  return true;
}

Json ShlinkRows::next_page() {
  if (std::optional<Json> page = journal_ ? journal_->replay() : std::nullopt) {
    warnings_.add({"resumed"}, "resuming an import that stopped: its pages are read again from " +
                                   journal_->path() + ". To start afresh, delete that file");
    return *std::move(page);
  }
  Json page = client_.page(page_number_);
  if (page.at("pagination").at("currentPage") != page_number_) {
    throw InputError(fmt::format("Shlink was asked for page {}, and sent another", page_number_));
  }
  if (journal_ && !journal_->append(page)) {
    warnings_.add({"journal"}, "cannot write " + journal_->path() +
                                   " here, so an import that stops will start again from page 1");
    journal_->remove();
    journal_.reset();
  }
  return page;
}

void ShlinkRows::take_page(Json page) {
  for (Json& link : page.at("data")) {
    std::string key = json_text(link.value("domain", Json())) + json_text(link.at("shortCode"));
    if (!recent_.insert(key).second) continue;
    recent_in_order_.push_back(std::move(key));
    if (recent_in_order_.size() > kRecentLinks) {
      recent_.erase(recent_in_order_.front());
      recent_in_order_.pop_front();
    }
    links_.push_back(std::move(link));
  }
  const Json& pagination = page.at("pagination");
  const auto total = pagination.at("totalItems").get<std::int64_t>();
  const std::int64_t deleted = std::exchange(total_, total) - total;
  if (deleted > 0) {
    // Each delete may have moved an unread link onto a page that has been read.
    const auto size = std::max<std::int64_t>(pagination.at("itemsPerPage").get<std::int64_t>(), 1);
    page_number_ = std::max<std::int64_t>(page_number_ - (deleted + size - 1) / size, 1);
  } else {
    ended_ =
        ++page_number_ > pagination.at("pagesCount").get<std::int64_t>() || page.at("data").empty();
  }
}

void ShlinkRows::forget_progress() const {
  if (journal_) journal_->remove();
}

}  // namespace edgelink
