#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "common/code.hpp"
#include "common/text.hpp"
#include "create-service/clicks/cdn_log.hpp"
#include "create-service/clicks/click_commands.hpp"
#include "create-service/clicks/log_staging.hpp"
#include "create-service/clicks/url_parts.hpp"
#include "create-service/import-export/input_stream.hpp"
#include "create-service/import-export/progress.hpp"
#include "create-service/links/domains.hpp"
#include "create-service/runtime/json.hpp"
#include "create-service/runtime/service.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kMaxCdnLogLineBytes = 256 * 1024;
constexpr std::int64_t kUnreadableLinesShown = 100;
constexpr std::size_t kSkipReasonsShown = 20;

// Each request is in one of the first four.
struct LogFileReport {
  std::int64_t clicks = 0;
  std::int64_t bots = 0;
  std::int64_t imported_before = 0;
  std::map<std::string, std::int64_t> skipped;  // by reason
  std::int64_t requests = 0;
  std::int64_t unreadable = 0;

  void skip(const std::string& reason) {
    const bool named = skipped.size() < kSkipReasonsShown || skipped.contains(reason);
    ++skipped[named ? reason : "other reasons"];
  }
};

class LogImporter {
 public:
  LogImporter(Service& service, const Arguments& arguments)
      : database_(service.get<Database>()),
        domains_(service.get<Domains>()),
        agents_(service.settings().text_list("clicks.bots")),
        allow_overlap_(arguments.has("--allow-overlap")) {
    if (arguments.has("--domain")) {
      only_domain_ = domains_.find(domains_.configured_key_of(arguments.text("--domain")));
    }
  }

  // Throws InputError, with nothing of the file stored.
  LogFileReport stage(const std::string& path) {
    InputStream input(path);
    const std::string name = printable(input.name());
    LineReader lines(input, kMaxCdnLogLineBytes);
    Progress progress("lines", input.total_bytes());
    Connection connection = database_.connection();
    LogStaging staging(connection);
    CdnLogParser parser;
    LogFileReport report;
    while (auto line = lines.next()) {
      progress.update(input.bytes_read(), line->number);
      if (line->text.starts_with("\xEF\xBB\xBF")) line->text.remove_prefix(3);
      try {
        if (line->too_long) throw UnreadableLine("is longer than 256 KiB");
        const auto request = parser.parse(line->text);
        if (!request) continue;
        ++report.requests;
        stage_request(*request, staging, report);
        if (staging.note_request(line->text, request->time)) {
          report = {.imported_before = report.requests,
                    .requests = report.requests,
                    .unreadable = report.unreadable};
        }
      } catch (const UnreadableLine& fault) {
        if (++report.unreadable > kUnreadableLinesShown) continue;
        progress.clear();
        fmt::print(stderr, "{}: line {} {}\n", name, line->number, printable(fault.what()));
      }
    }
    if (const std::string other = staging.overlapping_file(); !other.empty() && !allow_overlap_) {
      throw InputError(fmt::format(
          "{} starts with the same request as {}, which was imported, but is not that file or a "
          "longer one, so nothing of it was counted. If they do hold different requests, give "
          "--allow-overlap",
          name, other));
    }
    staging.commit(name);
    return report;
  }

 private:
  const Domain* domain_of(const LoggedRequest& request) const {
    const std::vector<Domain>& all = domains_.all();
    if (only_domain_ != nullptr) return only_domain_;
    if (request.host.empty() && all.size() == 1) return &all.front();
    const auto found = std::find_if(all.begin(), all.end(),
                                    [&](const Domain& one) { return one.host == request.host; });
    return found == all.end() ? nullptr : &*found;
  }

  void stage_request(const LoggedRequest& request, LogStaging& staging, LogFileReport& report) {
    if (!request.skip_reason.empty()) return report.skip(request.skip_reason);
    const Domain* const domain = domain_of(request);
    if (domain == nullptr) {
      return report.skip(
          fmt::format("host '{:.100}', which is no short domain (see --domain)", request.host));
    }
    const std::string prefix = percent_decoded(url_path(domain->base_url)) + "/";
    const std::string_view path = request.path;
    const auto named =
        path.starts_with(prefix) ? code_in_path(path.substr(prefix.size())) : std::nullopt;
    if (!named || named->preview) return report.skip("a path that is no short link");

    ReferrerBuffer referrer;
    const ClickRow row = click_row({domain->key, named->code},
                                   {request.user_agent, request.referer, request.country},
                                   unix_ms(request.time), agents_, referrer);
    staging.add(row);
    ++(row.device == Device::kBot ? report.bots : report.clicks);
  }

  Database& database_;
  const Domains& domains_;
  const Domain* only_domain_ = nullptr;
  AgentClassifier agents_;
  bool allow_overlap_;
};

void print_log_report(const std::string& path, const LogFileReport& report) {
  fmt::print("{}: {} requests\n", printable(path), report.requests);
  const auto line = [](std::int64_t count, std::string_view what) {
    if (count > 0) fmt::print("  {}: {}\n", what, count);
  };
  line(report.clicks, "clicks");
  line(report.bots, "bots");
  line(report.imported_before, "already imported");
  for (const auto& [reason, count] : report.skipped) {
    line(count, "left out for " + printable(reason));
  }
  line(report.unreadable, "lines that cannot be read");
}

int run_clicks_import(Service& service, const Arguments& arguments) {
  LogImporter importer(service, arguments);
  const bool as_json = arguments.has("--json");
  bool faultless = true;
  std::int64_t for_unknown_links = 0;
  Json files = Json::array();
  for (const std::string& path : arguments.list("FILE")) {
    try {
      const LogFileReport report = importer.stage(path);
      faultless = faultless && report.unreadable == 0;
      if (!as_json) print_log_report(path, report);
      files.push_back({{"file", path},
                       {"requests", report.requests},
                       {"clicks", report.clicks},
                       {"bots", report.bots},
                       {"already_imported", report.imported_before},
                       {"left_out", report.skipped},
                       {"unreadable", report.unreadable}});
    } catch (const InputError& error) {
      faultless = false;
      fmt::print(stderr, "{}\n", printable(error.what()));
      files.push_back({{"file", path}, {"error", error.what()}});
    }
    for_unknown_links += count_staged_hits(service, {}).for_unknown_links;
  }
  if (as_json) {
    print_json({{"files", files}, {"for_unknown_links", for_unknown_links}});
  } else if (for_unknown_links > 0) {
    fmt::print("Of those clicks and bots, left out because there is no such link: {}\n",
               for_unknown_links);
  }
  return faultless ? 0 : 1;
}

}  // namespace

Command clicks_import_command() {
  return {
      .name = "clicks import",
      .summary = "Count the cache hits in CDN logs, which never reach an edge.",
      .details =
          "It reads Cloudflare Logpush JSON, CloudFront standard logs, and Varnish or "
          "Fastly logs as JSON lines, gzipped or not. A file counts once however often "
          "it is given, and one that has grown counts for its new lines. The status is "
          "1 if a line or a file could not be read; the rest is counted.",
      .options = {{.name = "FILE",
                   .help = "A log, or - for standard input.",
                   .required = true,
                   .repeats = true},
                  {.name = "--domain",
                   .value = "HOST",
                   .help = "Take every request to be for this short domain, whatever its host."},
                  {.name = "--allow-overlap",
                   .help = "Count a file that starts like an imported one but then differs."},
                  json_option()},
      .run = run_clicks_import};
}

}  // namespace edgelink
