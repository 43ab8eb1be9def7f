#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <deque>
#include <fstream>
#include <unordered_set>
#include <utility>

#include "common/text.hpp"
#include "create-service/base/files/output_file.hpp"
#include "create-service/base/json.hpp"
#include "tools/import/formats/readers.hpp"
#include "tools/import/remote/remote.hpp"

namespace edgelink {
namespace {

// A file of the pages that a server has sent, one to a line, so that an import which was stopped
// need not ask for them again. The next run reads them as if they had just come, and so reports the
// same rejects and finds the same chains.
class PageJournal {
 public:
  // A journal that was last written over a day ago is dropped: the server has moved on.
  explicit PageJournal(std::string path) : path_(std::move(path)) {
    constexpr std::time_t kDay = 86'400;
    struct stat status{};
    // In a shared folder, anybody could have put links into a file of this name.
    is_resumed_ = ::lstat(path_.c_str(), &status) == 0 && status.st_uid == ::geteuid() &&
                  std::time(nullptr) - status.st_mtime < kDay;
    if (is_resumed_) earlier_.open(path_);
  }

  // The pages of earlier runs, in order; then nothing. A killed run may have left half a line.
  std::optional<Json> replay() {
    for (std::string line; std::getline(earlier_, line);) {
      if (Json page = Json::parse(line, nullptr, false); page.is_object()) return page;
    }
    return std::nullopt;
  }

  // Throws std::system_error.
  void append(const Json& page) {
    if (!file_ && !is_resumed_) ::unlink(path_.c_str());
    if (!file_) file_.emplace(path_, is_resumed_ ? O_APPEND : O_EXCL);
    file_->write('\n' + json_text(page));
  }

 private:
  std::string path_;
  bool is_resumed_;
  std::ifstream earlier_;
  std::optional<OutputFile> file_;
};

constexpr std::size_t kRecentLinks = 20'000;
constexpr int kLinksPerPage = 500;
constexpr int kNotFound = 404;

// Shlink copies titles from web pages, so one may have a NUL, for which parse_json() would refuse
// the whole page. It becomes the replacement character.
std::string without_nuls(std::string json) {
  for (std::size_t at = 0; (at = json.find('\\', at)) != json.npos; at += 2) {
    if (json.compare(at, 6, "\\u0000") == 0) json.replace(at + 2, 4, "FFFD");
  }
  return json;
}

Json body_of(const HttpReply& reply) {
  if (reply.status == 401 || reply.status == 403) {
    throw InputError(fmt::format("Shlink refuses the API key (status {})", reply.status));
  }
  if (!reply.is_success()) {
    const bool wrong_address = reply.status == kNotFound || reply.status < 400;
    throw InputError(fmt::format("Shlink answered {}{}", reply.status,
                                 wrong_address ? ". --shlink takes its own address, which ends "
                                                 "before /rest/; no redirect is followed"
                                               : ""));
  }
  try {
    return parse_json(without_nuls(reply.body));
  } catch (const std::runtime_error& error) {
    throw InputError(fmt::format("the answer is not from Shlink's API: its {}", error.what()));
  }
}

class ShlinkRows {
 public:
  ShlinkRows(ShlinkServer& server, JsonRowReader reader, OnWait on_wait)
      : server_(server), on_wait_(std::move(on_wait)), reader_(std::move(reader)) {
    if (!server.journal.empty()) journal_.emplace(server.journal);
  }

  bool operator()(SourceRow& row) {
    try {
      while (rows_.empty() && !ended_) {
        take_page(next_page());
        if (ended_) take_domains();
      }
    } catch (const Json::exception& error) {
      throw InputError(std::string("the answer is not from Shlink's API: ") + error.what());
    }
    if (rows_.empty()) return false;
    row = std::move(rows_.front());
    rows_.pop_front();
    row.ends_page = rows_.empty();
    return true;
  }

 private:
  HttpReply get(const std::string& path) {
    try {
      return send_with_retries(
          client_,
          {.url = fmt::format("{}/rest/v{}/{}", server_.url, version_, path),
           .headers = {{"X-Api-Key", server_.api_key}, {"Accept", "application/json"}},
           .timeout = std::chrono::minutes(2),
           .max_reply_bytes = std::size_t{16} << 20},
          on_wait_);
    } catch (const HttpError& error) {
      throw InputError(std::string("cannot reach Shlink: ") + error.what());
    }
  }

  // {"data": [link...], "pagination": {...}} as Shlink sends it, with each link's `redirectRules`.
  Json ask_for_page(std::int64_t number) {
    // Shlink pages by offset, and links with equal sort keys may change places between two
    // requests. Thousands of imported links can share a date, but only one on each domain has a
    // code.
    const std::string query = fmt::format(
        "short-urls?page={}&itemsPerPage={}&orderBy=shortCode-ASC", number, kLinksPerPage);
    HttpReply reply = get(query);
    if (reply.status == kNotFound && version_ == 3) {  // before Shlink 3.3
      version_ = 2;
      reply = get(query);
    }
    if (!reply.header("Edgelink-Service").empty()) {
      throw InputError(
          "this address is answered by edgelink, not Shlink. Give Shlink's own, or use `edgelink "
          "export`");
    }
    Json page = body_of(reply).at("shortUrls");
    for (Json& link : page.at("data")) {
      add_rules(link);
    }
    return page;
  }

  // Shlink 3 has no rules, and Shlink 4 did not at first say in its list which links have some.
  void add_rules(Json& link) {
    if (link.contains("deviceLongUrls")) return;
    if (!link.value("hasRedirectRules", has_rules_route_)) {
      link["redirectRules"] = Json::array();
      return;
    }
    std::string path = fmt::format("short-urls/{}/redirect-rules",
                                   percent_encoded(link.at("shortCode").get<std::string>(), "/"));
    if (const Json domain = link.value("domain", Json()); domain.is_string()) {
      path += "?domain=" + percent_encoded(domain.get<std::string>());
    }
    const HttpReply reply = get(path);
    if (reply.status != kNotFound) {
      link["redirectRules"] = body_of(reply).at("redirectRules");
    } else if (reply.body.find("short-url-not-found") == std::string::npos) {
      has_rules_route_ = false;
    }
  }

  void take_domains() {
    const HttpReply reply = get("domains");
    if (!reply.is_success()) {
      return warnings_.say(
          {"redirects"}, "Shlink answered {} for its domains, so their redirects are not imported",
          reply.status);
    }
    const Json list = body_of(reply).at("domains");
    for (const Json& domain : list.at("data")) {
      // What a domain does not set, it takes from the server's defaults.
      const auto redirect = [&](const char* name) {
        for (const Json& redirects :
             {domain.value("redirects", Json()), list.value("defaultRedirects", Json())}) {
          if (redirects.contains(name) && redirects[name].is_string())
            return redirects[name].get<std::string>();
        }
        return std::string();
      };
      SourceRow& row = rows_.emplace_back(SourceRow{.is_domain = true});
      if (!domain.value("isDefault", false))
        row[Field::kDomain] = domain.at("domain").get<std::string>();
      row[Field::kDomainRootUrl] = redirect("baseUrlRedirect");
      // To Shlink, a link that has expired is as invalid as one that never was.
      row[Field::kDomainNotFoundUrl] = row[Field::kDomainExpiredUrl] =
          redirect("invalidShortUrlRedirect");
    }
  }

  Json next_page() {
    if (std::optional<Json> page = journal_ ? journal_->replay() : std::nullopt) {
      warnings_.say({"resumed"},
                    "resuming an import that stopped: its pages are read again from {}. To start "
                    "afresh, delete that file",
                    server_.journal);
      return *std::move(page);
    }
    Json page = ask_for_page(page_number_);
    if (page.at("pagination").at("currentPage") != page_number_) {
      throw InputError(fmt::format("Shlink was asked for page {}, and sent another", page_number_));
    }
    try {
      if (journal_) journal_->append(page);
    } catch (const std::system_error&) {
      warnings_.say({"journal"},
                    "cannot write {} here, so an import that stops will start again from page 1",
                    server_.journal);
      ::unlink(server_.journal.c_str());
      journal_.reset();
    }
    return page;
  }

  void take_page(Json page) {
    for (Json& link : page.at("data")) {
      std::string key = json_text(link.value("domain", Json())) + json_text(link.at("shortCode"));
      if (!recent_.insert(key).second) continue;
      recent_in_order_.push_back(std::move(key));
      if (recent_in_order_.size() > kRecentLinks) {
        recent_.erase(recent_in_order_.front());
        recent_in_order_.pop_front();
      }
      rows_.push_back({.line = ++line_, .text = json_text(link), .merges_queries = true});
      reader_.fill(std::move(link), rows_.back());
    }
    const Json& pagination = page.at("pagination");
    const auto total = pagination.at("totalItems").get<std::int64_t>();
    const std::int64_t deleted = std::exchange(server_.total, total) - total;
    if (deleted > 0) {
      // Each delete may have moved an unread link onto a page that has been read.
      const auto size =
          std::max<std::int64_t>(pagination.at("itemsPerPage").get<std::int64_t>(), 1);
      page_number_ = std::max<std::int64_t>(page_number_ - (deleted + size - 1) / size, 1);
    } else {
      ended_ = ++page_number_ > pagination.at("pagesCount").get<std::int64_t>() ||
               page.at("data").empty();
    }
  }

  ShlinkServer& server_;
  HttpClient client_;
  OnWait on_wait_;
  int version_ = 3;
  bool has_rules_route_ = true;
  std::optional<PageJournal> journal_;
  JsonRowReader reader_;
  Warnings& warnings_ = reader_.warnings;
  std::deque<SourceRow> rows_;
  std::int64_t page_number_ = 1;
  bool ended_ = false;
  std::uint64_t line_ = 0;
  // Creates and deletes during the import move links between pages, so some come twice.
  std::deque<std::string> recent_in_order_;
  std::unordered_set<std::string> recent_;
};

}  // namespace

RowSource shlink_rows(ShlinkServer& server, ColumnChoices choices, Warnings& warnings,
                      OnWait on_wait) {
  const auto rows = std::make_shared<ShlinkRows>(
      server, JsonRowReader{std::move(choices), warnings}, std::move(on_wait));
  return [rows](SourceRow& row) { return (*rows)(row); };
}

}  // namespace edgelink
