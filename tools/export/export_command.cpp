#include "tools/export/export_command.hpp"

#include <fmt/core.h>
#include <fmt/format.h>
#include <unistd.h>

#include <optional>

#include "create-service/base/files/output_file.hpp"
#include "create-service/base/files/progress.hpp"
#include "create-service/store/postgres.hpp"
#include "tools/export/export_rows.hpp"
#include "tools/wiring/service.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kExportPageRows = 2000;
constexpr Duration kExportPatience = std::chrono::minutes(5);

struct ExportFilter {
  std::optional<std::string> owner;
  std::optional<std::string> domain;
};

// Pages follow an index, each in its own statement: one long snapshot would hold up vacuum for as
// long as a slow reader liked. Links are never deleted and keys never change, so none is missed.
Result export_page(Database& database, const ExportFilter& filter,
                   const std::optional<Link>& after) {
  Params params;
  const auto bound = [&](const Param& value) {
    params.push_back(value);
    return "$" + std::to_string(params.size());
  };
  const char* order = filter.owner    ? "created_at, code, domain"
                      : filter.domain ? "code"
                                      : "domain, code";
  std::string conditions = "true";
  if (filter.owner) conditions += " AND owner = " + bound(*filter.owner);
  if (filter.domain) conditions += " AND domain = " + bound(*filter.domain);
  if (after) {
    std::string last = bound(after->code);
    if (filter.owner) {
      last = bound(after->created_at) + ", " + last;
      last += ", " + bound(after->domain);
    } else if (!filter.domain) {
      last = bound(after->domain) + ", " + last;
    }
    conditions += fmt::format(" AND ({}) > ({})", order, last);
  }
  Connection connection = database.connection();
  connection.set_timeout(kExportPatience);
  return connection.query(
      fmt::format(
          "SELECT {}, (SELECT clicks FROM click_totals AS total WHERE total.domain = "
          "links.domain AND total.code = links.code) FROM links WHERE {} ORDER BY {} LIMIT {}",
          kLinkColumns, conditions, order, kExportPageRows),
      params);
}

int run_export(Service& service, const Arguments& arguments) {
  ExportFilter filter;
  if (arguments.has("--owner")) filter.owner = arguments.text("--owner");
  if (arguments.has("--domain")) {
    const std::string& name = arguments.text("--domain");
    filter.domain = service.domains().key_of(name == "default" ? "" : name);
  }
  const std::string& path = arguments.text("--output");
  const bool csv =
      arguments.has("--format") ? arguments.text("--format") == "csv" : !path.ends_with(".jsonl");
  // Asked first, so that a database that is down does not cost the previous export.
  Result page = export_page(service.database(), filter, std::nullopt);
  OutputFile file(path);
  std::optional<Progress> progress;
  if (path != "-" || ::isatty(STDOUT_FILENO) == 0) progress.emplace("links", std::nullopt);
  std::string output = arguments.has("--bom") && csv ? "\xEF\xBB\xBF" : "";
  if (csv) append_csv_header(output);
  std::optional<Link> link;
  for (std::uint64_t exported = 0;; output.clear()) {
    for (const Row row : page) {
      link = link_from_row(row);
      (csv ? append_csv_link : append_json_link)(output, *link,
                                                 row.optional_integer("clicks").value_or(0));
    }
    file.write(output);
    exported += page.size();
    if (progress) progress->update(0, exported);
    if (page.size() < kExportPageRows) return 0;
    page = export_page(service.database(), filter, link);
  }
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
                  {.name = "--domain",
                   .value = "HOST",
                   .help = "Only this short domain's links; `default` is the default domain."},
                  {.name = "--output",
                   .value = "PATH",
                   .help = "The file to write; - is standard output.",
                   .fallback = "-"},
                  {.name = "--bom",
                   .help = "Start CSV with a byte-order mark, which Excel needs to read UTF-8."}},
      .run = run_export};
}

}  // namespace edgelink
