#include "create-service/clicks/log_import.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "common/code.hpp"
#include "common/text.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/printable.hpp"
#include "create-service/base/urls/target_url.hpp"
#include "create-service/clicks/click_metrics.hpp"
#include "create-service/clicks/click_outbox.hpp"
#include "create-service/postgres/lease.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kMaxCdnLogLineBytes = 256 * 1024;
constexpr std::size_t kFaultsNamed = 100;
constexpr std::size_t kReasonsNamed = 20;

}  // namespace

Json log_report_json(const LogReport& report) {
  return {
      {"requests", report.requests},    {"clicks", report.hits.added.clicks},
      {"bots", report.hits.added.bots}, {"already_imported", report.hits.imported_before},
      {"too_old", report.hits.too_old}, {"for_unknown_links", report.hits.added.for_unknown_links},
      {"left_out", report.left_out},    {"unreadable", report.unreadable},
      {"faults", report.faults}};
}

LogImport::LogImport(const Settings& settings, Database& database, const Domains& domains,
                     Caller caller, std::optional<std::string_view> domain)
    : database_(database),
      domains_(domains),
      caller_(std::move(caller)),
      only_domain_(domain ? domains.find(domains.configured_key_of(*domain)) : nullptr),
      agents_(settings.text_list("clicks.bots")),
      hits_(database, publishes_clicks(settings)) {}

void LogImport::read(ByteSource& log, const std::function<void(std::uint64_t)>& on_line) {
  LineReader lines(log, kMaxCdnLogLineBytes);
  CdnLogParser parser;
  while (auto line = lines.next()) {
    if (on_line) on_line(line->number);
    if (line->text.starts_with("\xEF\xBB\xBF")) line->text.remove_prefix(3);
    try {
      if (line->too_long) throw UnreadableLine("is longer than 256 KiB");
      if (const auto request = parser.parse(line->text)) take(*request);
    } catch (const UnreadableLine& fault) {
      ++report_.unreadable;
      if (report_.faults.size() == kFaultsNamed) continue;
      report_.faults.push_back(fmt::format("line {} {}", line->number, fault.what()));
    }
  }
  hits_.flush();
}

LogReport LogImport::report() const {
  LogReport report = report_;
  report.hits = hits_.counts();
  return report;
}

const Domain* LogImport::domain_of(const LoggedRequest& request) const {
  if (only_domain_ != nullptr) return only_domain_;
  const std::string_view host = request.host;
  if (host.empty() && domains_.size() == 1) return domains_.find("");
  const Domain* const listed = domains_.find_host(host);
  return listed == nullptr && host.starts_with("www.") ? domains_.find_host(host.substr(4))
                                                       : listed;
}

void LogImport::take(const LoggedRequest& request) {
  ++report_.requests;
  if (!request.skip_reason.empty()) return leave_out(request.skip_reason);
  const Domain* const domain = domain_of(request);
  if (domain == nullptr) {
    return leave_out(fmt::format("host '{:.100}', which is no short domain", request.host));
  }
  if (!caller_.may_use(domain->key)) return leave_out("a domain that this key may not use");
  const std::string prefix = percent_decoded(split_target(domain->base_url + "/").path_and_query);
  std::string_view path = request.path;
  // NGINX merges slashes and resolves dots. Few paths have any, and this is slow.
  std::string resolved;
  if (path.find("//") != path.npos || path.find("/.") != path.npos) {
    resolved = std::filesystem::path("/./" + request.path).lexically_normal();
    path = resolved;
  }
  const PathCodes named =
      path.starts_with(prefix) ? codes_in_path(path.substr(prefix.size())) : PathCodes();
  std::vector<LogHits::Code> codes;
  for (const RequestedCode& code : std::span(named.codes).first(named.size)) {
    if (!code.preview)
      codes.push_back({domains_.stored_code(domain->key, code.code), code.must_forward});
  }
  if (codes.empty()) return leave_out("a path that is no short link");

  ReferrerBuffer referrer;
  hits_.add(request,
            click_row({domain->key, {}}, {request.user_agent, request.referer, request.country},
                      unix_ms(request.time), agents_, referrer),
            std::move(codes));
}

void LogImport::leave_out(const std::string& reason) {
  const bool is_named =
      report_.left_out.size() < kReasonsNamed || report_.left_out.contains(reason);
  ++report_.left_out[is_named ? reason : "other reasons"];
}

void note_pushed_log(Database& database, const Caller& sender, const LogReport& report) {
  const std::int64_t counted = report.hits.added.clicks + report.hits.added.bots;
  cdn_log_lines.add({"counted"}, counted);
  cdn_log_lines.add({"left_out"}, report.requests - counted);
  cdn_log_lines.add({"unreadable"}, report.unreadable);
  query_without_flush(
      database, R"(
      INSERT INTO click_log_senders AS old (key_id, pushed_at, fault, fault_at)
      VALUES ($1, now(), $2, CASE WHEN $2 <> '' THEN now() END)
      ON CONFLICT (key_id) DO UPDATE
      SET pushed_at = now(), fault = coalesce(nullif($2, ''), old.fault),
          fault_at = coalesce(excluded.fault_at, old.fault_at))",
      {sender.key_id, report.faults.empty() ? std::string() : printable(report.faults.front())});
}

std::vector<LogSender> log_senders(Database& database) {
  std::vector<LogSender> senders;
  for (const Row row : database.query(R"(
      SELECT id, greatest(extract(epoch FROM now() - coalesce(pushed_at, created_at)), 0)::bigint AS silence,
             CASE WHEN fault_at > now() - interval '1h' THEN fault END, pushed_at IS NOT NULL
      FROM api_keys LEFT JOIN click_log_senders ON id = key_id
      WHERE 'logs' = ANY (scopes) AND revoked_at IS NULL AND coalesce(expires_at > now(), true)
      ORDER BY silence DESC)")) {
    senders.push_back({std::string(row.text(0)), std::chrono::seconds(row.integer(1)),
                       std::string(row.text(2)), row.boolean(3)});
  }
  return senders;
}

}  // namespace edgelink
