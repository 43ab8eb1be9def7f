#include "tools/export/export_rows.hpp"

#include <array>

#include "create-service/base/files/csv_writer.hpp"
#include "create-service/base/json.hpp"
#include "create-service/links/rules.hpp"
#include "tools/import/row_checker.hpp"

namespace edgelink {
namespace {

// Scripts may count columns, so those of version 2 come last.
constexpr std::array kExportedFields{
    Field::kCode,       Field::kUrl,        Field::kDomain,         Field::kOwner,
    Field::kCreatedAt,  Field::kExpiresAt,  Field::kTitle,          Field::kTags,
    Field::kClicks,     Field::kStatus,     Field::kCdnTtl,         Field::kForwardQuery,
    Field::kDisabledAt, Field::kDisabledBy, Field::kDisabledReason, Field::kExportVersion,
    Field::kStartsAt,   Field::kRules,      Field::kQueryMerge,     Field::kIgnoreCase,
    Field::kKeyId,      Field::kRevision,   Field::kEditedAt,       Field::kErasedAt,
    Field::kHiddenAt};

std::array<Json, kExportedFields.size()> exported_values(const ExportedLink& exported) {
  const Link& link = exported.link;
  return {link.code,
          link.url.empty() ? Json() : Json(link.url),
          link.domain,
          link.owner,
          json_or_null(link.created_at),
          json_or_null(link.expires_at),
          json_or_null(link.title),
          link.tags,
          exported.clicks,
          json_or_null(link.status),
          json_or_null(link.cdn_ttl),
          link.forward_query,
          json_or_null(link.disabled_at),
          json_or_null(link.disabled_by),
          json_or_null(link.disabled_reason),
          kExportVersion,
          json_or_null(link.starts_at),
          rules_json(link.rules),
          query_merge_name(link.replace_query),
          exported.ignores_case,
          json_or_null(link.key_id),
          link.revision,
          json_or_null(link.edited_at),
          json_or_null(link.erased_at),
          json_or_null(link.deleted_at)};
}

}  // namespace

void append_csv_header(std::string& output) {
  CsvWriter writer(output);
  for (const Field field : kExportedFields) {
    writer.cell(field_name(field));
  }
  writer.end_row();
}

void append_csv_link(std::string& output, const ExportedLink& exported) {
  CsvWriter writer(output);
  for (const Json& value : exported_values(exported)) {
    if (value.is_string()) {
      writer.text_cell(value.get_ref<const std::string&>());
    } else {
      writer.cell(value.empty() ? "" : json_text(value));
    }
  }
  writer.end_row();
}

void append_json_link(std::string& output, const ExportedLink& exported) {
  const auto values = exported_values(exported);
  for (std::size_t i = 0; i < values.size(); ++i) {
    output.append(i == 0 ? "{\"" : ",\"").append(field_name(kExportedFields[i])).append("\":");
    output += json_text(values[i]);
  }
  output += "}\n";
}

}  // namespace edgelink
