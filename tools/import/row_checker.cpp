#include "tools/import/row_checker.hpp"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "common/code.hpp"
#include "common/utf8.hpp"
#include "create-service/base/files/cells.hpp"
#include "create-service/base/files/csv_writer.hpp"
#include "create-service/base/problem.hpp"
#include "create-service/base/urls/target_url.hpp"
#include "create-service/keys/keys.hpp"
#include "create-service/links/link_fields.hpp"
#include "create-service/links/link_policy.hpp"
#include "tools/import/formats/rule_columns.hpp"

namespace edgelink {
namespace {

constexpr std::array kDateFields{Field::kCreatedAt, Field::kExpiresAt, Field::kDisabledAt,
                                 Field::kStartsAt};

bool is_own_export(const SourceRow& row) {
  return !row[Field::kExportVersion].empty();
}

std::string field_fault(Field field, std::string_view cause) {
  return fmt::format("{} {}", field_name(field), cause);
}

std::string value_fault(const SourceRow& row, Field field, std::string_view cause) {
  return fmt::format("{} {} {}", field_name(field), quoted_cell(row[field]), cause);
}

std::optional<std::string> free_text(const SourceRow& row, Field field) {
  if (row[field].empty()) return std::nullopt;
  if (is_own_export(row)) return row[field];
  std::string text = tidy_text(row[field]);
  if (text.starts_with('\'') && looks_like_formula(text.substr(1))) text.erase(0, 1);
  if (text.empty() || text == "NULL" || text == "\\N") return std::nullopt;
  return text;
}

std::string read_numbers(const SourceRow& row, ImportedLink& imported) {
  for (const Field field : {Field::kClicks, Field::kCdnTtl}) {
    if (means_nothing(row[field])) continue;
    const std::optional<std::int64_t> count = parse_count(row[field]);
    if (!count) return value_fault(row, field, "is not a whole number from 0 up");
    if (field == Field::kClicks) {
      imported.clicks = *count;
    } else if (const char* fault = cdn_ttl_fault(*count)) {
      return field_fault(field, fault);
    } else {
      imported.link.cdn_ttl = count;
    }
  }
  return {};
}

void require_known_version(const SourceRow& row) {
  const std::optional<std::int64_t> version = parse_count(row[Field::kExportVersion]);
  if (version.value_or(0) <= kExportVersion) return;
  throw InputError(
      fmt::format("line {} is from an export of version {}, but this edgelink reads "
                  "version {}. Upgrade it",
                  row.line, *version, kExportVersion));
}

}  // namespace

RowChecker::RowChecker(const LinkPolicy& policy, const Domains& domains, RowChoices choices,
                       Format format, Warnings& warnings)
    : policy_(policy),
      choices_(std::move(choices)),
      format_(format),
      warnings_(warnings),
      namer_(domains, choices_.domain_rules, warnings),
      dates_(choices_.date_order, choices_.time_zone, warnings) {}

void RowChecker::look_ahead(const SourceRow& row) {
  if (!row.fault.empty()) return;
  for (const Field field : kDateFields) {
    if (!row[field].empty()) dates_.observe(row[field], row.line);
  }
}

void RowChecker::check(const SourceRow& row, Batch& batch) {
  ImportedLink imported{.line = row.line, .row_text = row.text};
  if (std::string fault = read_row(row, imported); !fault.empty()) {
    batch.rejects.push_back({row.line, std::move(fault), row.text});
    return;
  }
  for (LinkName& name : namer_.names_in(row)) {
    imported.link.domain = std::move(name.domain);
    imported.link.code = std::move(name.code);
    std::string fault = name.fault.empty() ? check_code(imported.link) : std::move(name.fault);
    if (fault.empty()) {
      if (has_separate_accents(imported.link.code) || has_separate_accents(row[Field::kUrl])) {
        warnings_.add(
            {"accents"},
            fmt::format(
                "line {} writes accents as separate characters (NFD) in its code or target, which "
                "are kept exactly; typed the usual way, they are another address",
                row.line));
      }
      batch.links.push_back(imported);
      // A row's total goes to its first link, so that sums stay right.
      imported.clicks = 0;
    } else {
      batch.rejects.push_back({row.line, std::move(fault), row.text});
    }
  }
}

std::string RowChecker::read_row(const SourceRow& row, ImportedLink& imported) {
  if (is_own_export(row)) require_known_version(row);
  if (!row.fault.empty()) return row.fault;
  for (std::size_t i = 0; i < kFieldCount; ++i) {
    if (is_ascii(row.fields[i]) || is_utf8(row.fields[i])) continue;
    return field_fault(static_cast<Field>(i),
                       "has bytes that the file's encoding does not; if "
                       "many rows do, pass --encoding");
  }
  std::string fault = read_dates(row, imported.link);
  if (fault.empty()) fault = read_state(row, imported.link);
  if (fault.empty()) fault = read_target(row, imported.link);
  if (fault.empty()) fault = read_texts(row, imported.link);
  return fault.empty() ? read_numbers(row, imported) : fault;
}

std::string RowChecker::read_dates(const SourceRow& row, Link& link) {
  link.created_at = now_;
  for (const Field field : kDateFields) {
    if (means_no_date(row[field])) continue;
    const std::optional<Time> time = dates_.read(row[field], row.line);
    if (!time) return value_fault(row, field, "is not a date such as 2024-01-31T17:20:00+01:00");
    if (field == Field::kCreatedAt) link.created_at = *time;
    if (field == Field::kExpiresAt) link.expires_at = time;
    if (field == Field::kDisabledAt) link.disabled_at = time;
    if (field == Field::kStartsAt && *time > now_) {
      return "the link is not valid until " + format_rfc3339(*time) + "; import it then";
    }
  }
  return {};
}

std::string RowChecker::read_state(const SourceRow& row, Link& link) const {
  bool disabled = false;
  for (const Field field : {Field::kForwardQuery, Field::kDisabled, Field::kEnabled}) {
    if (means_nothing(row[field])) continue;
    const std::optional<bool> flag = parse_flag(row[field]);
    if (!flag) return value_fault(row, field, "is neither true nor false");
    if (field == Field::kForwardQuery) {
      link.forward_query = *flag;
    } else if (*flag == (field == Field::kDisabled)) {
      disabled = true;
    }
  }
  if (!means_nothing(row[Field::kStatus])) {
    const std::string word = column_key(row[Field::kStatus]);
    link.status = parse_count(row[Field::kStatus]);
    if (link.status) {
      if (const char* fault = status_fault(*link.status)) return field_fault(Field::kStatus, fault);
    } else if (is_one_of(word, "disabled inactive deactivated deleted paused expired")) {
      disabled |= word != "expired" || link.expires_at.value_or(Time::max()) > now_;
    } else if (!is_live_state(word)) {
      return value_fault(row, Field::kStatus,
                         "is neither a redirect status nor a state that is "
                         "known to be live");
    }
  }
  if (disabled && !link.disabled_at) {
    link.disabled_at = now_;
    link.disabled_by = "import";
    link.disabled_reason = "It was not live before it was imported.";
  }
  return {};
}

std::string RowChecker::read_target(const SourceRow& row, Link& link) const {
  std::string_view input = unguarded_cell(row[Field::kUrl]);
  const bool expired = link.expires_at && *link.expires_at <= now_;
  if (input.empty() && expired) return {};  // cleanup has dropped it
  if (input.find_first_of("\r\n\t") != input.npos) return "url has a line break or a tab";
  std::string absolute;
  if (input.starts_with('/') && !input.starts_with("//")) {
    if (choices_.relative_to.empty()) {
      return value_fault(row, Field::kUrl, "is relative; pass --relative-to https://SITE");
    }
    input = absolute.append(choices_.relative_to).append(input);
  }
  // A link is often disabled because its target is blocked, and must keep its code all the same.
  if (expired || link.disabled_at) {
    const char* fault = normalise_target(input, link.url);
    return fault != nullptr ? field_fault(Field::kUrl, fault) : "";
  }
  const std::optional<Refusal> refusal = policy_.check_target(input, link.url);
  return refusal ? field_fault(Field::kUrl, refusal->detail) : "";
}

std::string RowChecker::read_texts(const SourceRow& row, Link& link) const {
  link.owner = choices_.owner ? *choices_.owner : free_text(row, Field::kOwner).value_or("");
  try {
    if (!link.owner.empty()) check_owner_name(link.owner);
  } catch (const Problem& problem) {
    return problem.what();
  }
  if (link.state(now_) == LinkState::kActive) {
    if (const auto refusal = policy_.check_owner(link.owner)) return "owner " + refusal->detail;
  }
  for (const auto& [field, text] :
       {std::pair{Field::kTitle, &link.title}, std::pair{Field::kDisabledBy, &link.disabled_by},
        std::pair{Field::kDisabledReason, &link.disabled_reason}}) {
    std::optional<std::string> value = free_text(row, field);
    if (!value || (field != Field::kTitle && !link.disabled_at)) continue;
    const char* fault = field == Field::kTitle ? title_fault(*value) : reason_fault(*value);
    if (fault != nullptr) return field_fault(field, fault);
    *text = std::move(value);
  }
  // Shlink's own export joins tags with pipes, so a comma there is part of a tag.
  const bool pipes_only = format_ == Format::kShlink && !row[Field::kClicks].empty();
  for (std::string& tag : parse_list(row[Field::kTags], pipes_only ? "|" : ",")) {
    if (!is_own_export(row)) tag = tidy_text(tag);
    if (std::find(link.tags.begin(), link.tags.end(), tag) == link.tags.end()) {
      link.tags.push_back(std::move(tag));
    }
  }
  const char* fault = tags_fault(link.tags);
  return fault != nullptr ? field_fault(Field::kTags, fault) : "";
}

std::string RowChecker::check_code(const Link& link) const {
  const auto refused = [&](std::string_view cause) {
    return fmt::format("code {} {}", quoted_cell(link.code), cause);
  };
  if (link.state(now_) != LinkState::kActive) {
    const char* fault = code_fault(link.code);
    return fault != nullptr ? refused(fault) : "";
  }
  const std::optional<Refusal> refusal = policy_.check_code(link.code, CodeOrigin::kImport);
  return refusal ? refused(refusal->detail) : "";
}

}  // namespace edgelink
