#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "common/code.hpp"
#include "common/text.hpp"
#include "create-service/base/files/input_stream.hpp"
#include "create-service/base/files/progress.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/urls/target_url.hpp"
#include "create-service/clicks/cdn_log.hpp"
#include "create-service/clicks/click_journal.hpp"
#include "create-service/clicks/click_outbox.hpp"
#include "create-service/clicks/link_clicks.hpp"
#include "create-service/clicks/log_hits.hpp"
#include "create-service/links/domains/domains.hpp"
#include "tools/commands/commands.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kMaxCdnLogLineBytes = 256 * 1024;
constexpr std::int64_t kUnreadableLinesShown = 100;
constexpr std::size_t kSkipReasonsShown = 20;

struct LogFileReport {
  LogHitCounts hits;
  std::map<std::string, std::int64_t> skipped;  // by reason
  std::int64_t requests = 0;
  std::int64_t unreadable = 0;
  std::string error;  // why the file was not read to its end

  void skip(const std::string& reason) {
    const bool named = skipped.size() < kSkipReasonsShown || skipped.contains(reason);
    ++skipped[named ? reason : "other reasons"];
  }
};

class LogImporter {
 public:
  LogImporter(Service& service, const Arguments& arguments)
      : database_(service.database()),
        domains_(service.domains()),
        publishes_(publishes_clicks(service.settings())),
        agents_(service.settings().text_list("clicks.bots")) {
    if (arguments.has("--domain")) {
      only_domain_ = domains_.find(domains_.configured_key_of(arguments.text("--domain")));
    }
  }

  LogFileReport import_file(const std::string& path) {
    LogFileReport report;
    LogHits hits(database_, publishes_);
    try {
      read_lines(path, hits, report);
      hits.flush();
    } catch (const InputError& error) {
      report.error = error.what();
    }
    report.hits = hits.counts();
    return report;
  }

 private:
  void read_lines(const std::string& path, LogHits& hits, LogFileReport& report) {
    InputStream input(path, InputStream::GzipCheck::kFirst);
    LineReader lines(input, kMaxCdnLogLineBytes);
    Progress progress("lines", input.total_bytes());
    CdnLogParser parser;
    while (auto line = lines.next()) {
      progress.update(input.bytes_read(), line->number);
      if (line->text.starts_with("\xEF\xBB\xBF")) line->text.remove_prefix(3);
      try {
        if (line->too_long) throw UnreadableLine("is longer than 256 KiB");
        const auto request = parser.parse(line->text);
        if (!request) continue;
        ++report.requests;
        take_request(*request, hits, report);
      } catch (const UnreadableLine& fault) {
        if (++report.unreadable > kUnreadableLinesShown) continue;
        progress.clear();
        fmt::print(stderr, "{}: line {} {}\n", printable(input.name()), line->number,
                   printable(fault.what()));
      }
    }
  }

  const Domain* domain_of(const LoggedRequest& request) const {
    if (only_domain_ != nullptr) return only_domain_;
    if (request.host.empty() && domains_.size() == 1) return domains_.find("");
    return domains_.find_host(request.host);
  }

  // As an edge does, it tries a code as it stands and then without what pasting may have added.
  std::string redirected_code(std::string_view domain, std::string_view requested) const {
    std::string code = domains_.stored_code(domain, requested);
    while (const auto shorter = shorter_code(code)) {
      if (link_exists(database_, {domain, code})) break;
      code = std::string(shorter->code);
    }
    return code;
  }

  void take_request(const LoggedRequest& request, LogHits& hits, LogFileReport& report) {
    if (!request.skip_reason.empty()) return report.skip(request.skip_reason);
    const Domain* const domain = domain_of(request);
    if (domain == nullptr) {
      return report.skip(
          fmt::format("host '{:.100}', which is no short domain (see --domain)", request.host));
    }
    const std::string prefix = percent_decoded(split_target(domain->base_url + "/").path_and_query);
    const std::string_view path = request.path;
    const auto named =
        path.starts_with(prefix) ? code_in_path(path.substr(prefix.size())) : std::nullopt;
    if (!named || named->preview) return report.skip("a path that is no short link");

    ReferrerBuffer referrer;
    const std::string code = redirected_code(domain->key, named->code);
    const ClickRow row =
        click_row({domain->key, code}, {request.user_agent, request.referer, request.country},
                  unix_ms(request.time), agents_, referrer);
    hits.add(request, row);
  }

  Database& database_;
  const Domains& domains_;
  bool publishes_;
  const Domain* only_domain_ = nullptr;
  AgentClassifier agents_;
};

void print_log_report(const std::string& path, const LogFileReport& report) {
  fmt::print("{}: {} requests\n", printable(path), report.requests);
  const auto line = [](std::int64_t count, std::string_view what) {
    if (count > 0) fmt::print("  {}: {}\n", what, count);
  };
  const LogHitCounts& hits = report.hits;
  line(hits.added.clicks, "clicks");
  line(hits.added.bots, "bots");
  line(hits.imported_before, "already imported");
  line(hits.too_old, "too old to tell if already imported (see clicks.keep_log_hits)");
  line(hits.added.for_unknown_links, "left out because there is no such link");
  for (const auto& [reason, count] : report.skipped) {
    line(count, "left out for " + printable(reason));
  }
  line(report.unreadable, "lines that cannot be read");
  if (!report.error.empty()) fmt::print("  stopped early; a whole copy will count the rest\n");
}

Json log_report_json(const std::string& path, const LogFileReport& report) {
  return {{"file", path},
          {"requests", report.requests},
          {"clicks", report.hits.added.clicks},
          {"bots", report.hits.added.bots},
          {"already_imported", report.hits.imported_before},
          {"too_old", report.hits.too_old},
          {"for_unknown_links", report.hits.added.for_unknown_links},
          {"left_out", report.skipped},
          {"unreadable", report.unreadable},
          {"error", report.error.empty() ? Json() : Json(report.error)}};
}

int run_clicks_import(Service& service, const Arguments& arguments) {
  LogImporter importer(service, arguments);
  const bool as_json = arguments.has("--json");
  bool faultless = true;
  Json files = Json::array();
  for (const std::string& path : arguments.list("FILE")) {
    const LogFileReport report = importer.import_file(path);
    faultless = faultless && report.unreadable == 0 && report.error.empty();
    if (!report.error.empty()) fmt::print(stderr, "{}\n", printable(report.error));
    if (as_json) {
      files.push_back(log_report_json(path, report));
    } else if (report.error.empty() || report.requests > 0) {
      print_log_report(path, report);
    }
  }
  merge_journal(service.database());
  if (as_json) print_json({{"files", files}});
  return faultless ? 0 : 1;
}

}  // namespace

Command clicks_import_command() {
  return {
      .name = "clicks import",
      .summary = "Count the cache hits in CDN logs, which never reach an edge.",
      .details =
          "It reads Cloudflare Logpush JSON, CloudFront standard logs, and Varnish or "
          "Fastly logs as JSON lines, gzipped or not. A hit counts once, however often its file "
          "is given and whichever other files hold it. The status is 1 if a line or a file could "
          "not be read; the rest is counted.",
      .options = {{.name = "FILE",
                   .help = "A log, or - for standard input.",
                   .required = true,
                   .repeats = true},
                  {.name = "--domain",
                   .value = "HOST",
                   .help = "Take every request to be for this short domain, whatever its host."},
                  json_option()},
      .run = run_clicks_import};
}

}  // namespace edgelink
