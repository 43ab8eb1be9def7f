#include <fmt/format.h>
#include <libpq-fe.h>

#include <optional>
#include <set>

#include "common/text.hpp"
#include "create-service/base/files/csv_writer.hpp"
#include "create-service/base/files/output_file.hpp"
#include "create-service/base/files/progress.hpp"
#include "create-service/base/json.hpp"
#include "tools/cli/command.hpp"
#include "tools/export/export_pages.hpp"
#include "tools/import/formats/format.hpp"
#include "tools/wiring/service.hpp"

namespace edgelink {
namespace {

// Scripts may count columns, so each version adds its own at the end.
constexpr std::string_view kExportHeader =
    "code,url,domain,owner,created_at,expires_at,title,tags,clicks,status,cdn_ttl,forward_query,"
    "disabled_at,disabled_by,disabled_reason,edgelink_export,starts_at,rules,query_merge,"
    "ignore_case,key_id,revision,edited_at,erased_at,hidden_at,expired_url,forward_path,"
    "domain_root_url,domain_not_found_url,domain_expired_url,domain_base_url\r\n";

// Writes links as CSV or JSON Lines. Both have the same fields, and import reads either back
// exactly. Most values go out as PostgreSQL sent them, since parsing them would take longer than
// the query does.
class ExportWriter {
 public:
  ExportWriter(const Domains& domains, bool is_csv) : domains_(domains), is_csv_(is_csv) {
    for (std::string_view names = kExportHeader; !names.empty();) {
      fields_.push_back(field_named(trimmed(take_until(names, ','))).value());
    }
  }

  // Valid until the next call.
  std::string_view rows(const Result& page, const std::vector<ClickCounts>& totals) {
    output_.clear();
    std::vector<int> columns;  // of each field, in the page
    for (const Field field : fields_) {
      const std::string name(field == Field::kHiddenAt     ? "deleted_at"
                             : field == Field::kQueryMerge ? "replace_query"
                                                           : field_name(field));
      columns.push_back(PQfnumber(page.native(), name.c_str()));
    }
    auto total = totals.begin();
    for (const Row row : page) {
      clicks_ = total++->clicks;
      if (domain_key_ != row.text(0)) {
        domain_key_ = row.text(0);
        const Domain* domain = domains_.find(*domain_key_);
        domain_ = domain != nullptr ? *domain : Domain{};
        starts_domain_ = seen_domains_.insert(*domain_key_).second;
      }
      for (std::size_t i = 0; i < fields_.size(); ++i) {
        if (!is_csv_)
          output_.append(i == 0 ? "{\"" : ",\"").append(field_name(fields_[i])).append("\":");
        write(fields_[i], row, columns[i]);
      }
      is_csv_ ? csv_.end_row() : void(output_ += "}\n");
      starts_domain_ = false;
    }
    return output_;
  }

 private:
  void write(Field field, const Row& row, int column) {
    using enum Field;
    switch (field) {
      case kExportVersion:
        return literal(std::to_string(kCurrentExportVersion));
      case kClicks:
        return literal(std::to_string(clicks_));
      case kIgnoreCase:
        return literal(domain_.ignore_case ? "true" : "false");
      case kDomainRootUrl:
        return domain_url(domain_.root_url);
      case kDomainNotFoundUrl:
        return domain_url(domain_.not_found_url);
      case kDomainExpiredUrl:
        return domain_url(domain_.expired_url);
      case kDomainBaseUrl:
        // The default domain's is a setting of whoever imports the file.
        return domain_url(domain_.key.empty() ? std::nullopt : std::optional(domain_.base_url));
      default:
        break;
    }
    if (row.is_null(column)) {
      return nothing(field == kTags || field == kRules ? "[]" : "null");
    }
    const std::string_view value = row.text(column);
    switch (field) {
      case kStatus:
      case kCdnTtl:
      case kRevision:
        return literal(value);
      case kForwardQuery:
      case kForwardPath:
        return literal(value == "t" ? "true" : "false");
      case kQueryMerge:
        return text(value == "t" ? "replace" : "append");
      case kTags:
        return literal(json_text(row.text_list(column)));
      case kRules:
        return literal(json_text(rules_json(link_from_row(row).rules)));
      case kCreatedAt:
      case kExpiresAt:
      case kStartsAt:
      case kDisabledAt:
      case kEditedAt:
      case kErasedAt:
      case kHiddenAt:
        return time(row, column);
      default:
        return text(value);
    }
  }

  // From "2024-01-31 17:20:00.5+00", to what format_rfc3339() would give.
  void time(const Row& row, int column) {
    const std::string_view value = row.text(column);
    if (!value.ends_with("+00")) return text(format_rfc3339(row.time(column)));
    time_ = value.substr(0, value.size() - 3);
    time_[10] = 'T';
    if (time_.size() > 19) time_.resize(time_.size() > 23 ? 26 : 23, '0');
    text(time_ += 'Z');
  }

  void domain_url(const std::optional<std::string>& url) {
    if (starts_domain_ && url) return text(*url);
    nothing("null");
  }

  void nothing(std::string_view json) { is_csv_ ? void(csv_.empty_cell()) : void(output_ += json); }
  void literal(std::string_view json) { is_csv_ ? void(csv_.cell(json)) : void(output_ += json); }
  void text(std::string_view value) {
    is_csv_ ? void(csv_.text_cell(value)) : void(output_ += json_text(value));
  }

  const Domains& domains_;
  bool is_csv_;
  std::string output_;
  CsvWriter csv_{output_};
  std::vector<Field> fields_;
  std::string time_;
  std::int64_t clicks_ = 0;
  std::optional<std::string> domain_key_;  // of the last row
  Domain domain_;
  bool starts_domain_ = false;
  std::set<std::string> seen_domains_;
};

void run_export(Service& service, const Arguments& arguments) {
  ExportFilter filter;
  filter.owner = arguments.optional_text("--owner");
  filter.domain = domain_filter(service, arguments);
  const std::string& path = arguments.text("--output");
  const bool csv =
      arguments.has("--format") ? arguments.text("--format") == "csv" : !path.ends_with(".jsonl");
  // Opened at the first page, so that a database that is down does not cost the previous export.
  std::optional<OutputFile> file;
  Progress progress("links");
  std::uint64_t exported = 0;
  ExportWriter writer(service.domains(), csv);
  read_export_pages(service.database(), filter, [&](const Result& links, const auto& totals) {
    if (!file) {
      file.emplace(path);
      if (csv && arguments.has("--bom")) file->write(kUtf8Mark);
      if (csv) file->write(kExportHeader);
    }
    file->write(writer.rows(links, totals));
    exported += links.size();
    if (!file->is_terminal()) progress.update(0, exported);
  });
  if (exported == 0 && filter.owner) fmt::print(stderr, "That owner has no links to export.\n");
}

}  // namespace

Command export_command() {
  return {
      .name = "export",
      .summary = "Write links as CSV or JSON Lines.",
      .details =
          "Disabled and expired links are included. `edgelink import` reads either form "
          "back.",
      .options = {{.name = "--format",
                   .value = "FORMAT",
                   .help = "CSV, unless the output's name ends in .jsonl.",
                   .choices = {"csv", "jsonl"}},
                  {.name = "--owner", .value = "OWNER", .help = "Only this owner's links."},
                  domain_filter_option(),
                  {.name = "--output",
                   .value = "PATH",
                   .help = "The file to write; - is standard output.",
                   .fallback = "-"},
                  {.name = "--bom",
                   .help = "Start CSV with a byte-order mark, which Excel needs to read UTF-8."}},
      .run = run_export};
}

}  // namespace edgelink
