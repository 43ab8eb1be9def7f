#include "tools/export/export_command.hpp"

#include <unistd.h>

#include <optional>

#include "create-service/base/files/output_file.hpp"
#include "create-service/base/files/progress.hpp"
#include "create-service/postgres/postgres.hpp"
#include "tools/export/export_rows.hpp"
#include "tools/wiring/service.hpp"

namespace edgelink {
namespace {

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
  std::vector<ExportedLink> page = export_page(service.database(), filter, nullptr);
  OutputFile file(path);
  std::optional<Progress> progress;
  if (path != "-" || ::isatty(STDOUT_FILENO) == 0) progress.emplace("links", std::nullopt);
  std::string output = arguments.has("--bom") && csv ? "\xEF\xBB\xBF" : "";
  if (csv) append_csv_header(output);
  for (std::uint64_t exported = 0;; output.clear()) {
    for (const ExportedLink& link : page) {
      (csv ? append_csv_link : append_json_link)(output, link);
    }
    file.write(output);
    exported += page.size();
    if (progress) progress->update(0, exported);
    if (page.size() < kExportPageRows) return 0;
    page = export_page(service.database(), filter, &page.back().link);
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
