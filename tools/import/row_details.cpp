#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "common/text.hpp"
#include "common/utf8.hpp"
#include "create-service/base/files/csv_writer.hpp"
#include "create-service/base/problem.hpp"
#include "create-service/keys/keys.hpp"
#include "create-service/links/link_fields.hpp"
#include "tools/import/row_checker.hpp"
#include "tools/import/text/cells.hpp"

namespace edgelink {
namespace {

// Whole characters, up to the limit or to the first that cannot be stored.
std::size_t storable_bytes(std::string_view text, std::size_t limit) {
  std::size_t size = 0;
  while (size < text.size() && text[size] != '\0') {
    const std::size_t length = utf8_sequence_length(text.substr(size));
    if (length == 0 || size + length > limit) break;
    size += length;
  }
  return size;
}

class RowDetails {
 public:
  RowDetails(const SourceRow& row, ImportedLink& imported, Warnings& warnings)
      : row_(row), imported_(imported), warnings_(warnings) {}

  void read(Format format, DateReader& dates) {
    Link& link = imported_.link;
    read_dates(dates);
    read_owner();
    read_tags(format);
    read_query_handling();
    link.title = text(Field::kTitle);
    link.key_id = text(Field::kKeyId);
    if (link.disabled_at) {
      if (auto by = text(Field::kDisabledBy)) link.disabled_by = std::move(by);
      if (auto reason = text(Field::kDisabledReason)) link.disabled_reason = std::move(reason);
    }
    imported_.clicks = count(Field::kClicks).value_or(0);
    link.revision = std::clamp<std::int64_t>(count(Field::kRevision).value_or(1), 1,
                                             std::numeric_limits<std::int32_t>::max() / 2);
    link.cdn_ttl = count(Field::kCdnTtl);
    if (const char* fault = cdn_ttl_fault(link.cdn_ttl.value_or(0))) {
      leave_out(Field::kCdnTtl, fault);
      link.cdn_ttl.reset();
    }
  }

 private:
  void warn(Field field, std::string_view cause, std::string_view outcome) {
    const std::string line = std::to_string(row_.line);
    warnings_.say({field_name(field), line}, "line {}: {} {} {}. The link is imported {}", line,
                  field_name(field), quoted_cell(row_[field]), cause, outcome);
  }

  void leave_out(Field field, std::string_view cause) {
    warn(field, cause, "without it");
    imported_.stated.set(field, false);
  }

  std::optional<std::string> text(Field field) {
    if (row_[field].empty()) return std::nullopt;
    std::string value = imported_.from_own_export ? row_[field] : tidy_text(row_[field]);
    if (!imported_.from_own_export) {
      if (value.starts_with('\'') && looks_like_formula(value.substr(1))) value.erase(0, 1);
      if (value == "NULL" || value == "\\N") value.clear();
    }
    static_assert(kMaxTitleBytes == kMaxReasonBytes);
    if (const char* fault = title_fault(value)) {
      warn(field, fault, "with what comes before that");
      value.resize(storable_bytes(value, kMaxTitleBytes));
    }
    return value.empty() ? std::nullopt : std::optional(std::move(value));
  }

  std::optional<std::int64_t> count(Field field) {
    if (means_nothing(row_[field])) return std::nullopt;
    const std::optional<std::int64_t> value = parse_count(row_[field]);
    if (!value) leave_out(field, "is not a whole number from 0 up");
    return value;
  }

  void read_dates(DateReader& dates) {
    for (const Field field : {Field::kCreatedAt, Field::kEditedAt}) {
      if (means_no_date(row_[field])) {
        imported_.stated.set(field, false);
        continue;
      }
      const std::optional<Time> time = dates.read(row_[field], row_.line);
      if (!time) {
        leave_out(field, kNotADate);
      } else if (field == Field::kCreatedAt) {
        imported_.link.created_at = *time;
      } else {
        imported_.link.edited_at = time;
      }
    }
  }

  void read_owner() {
    try {
      std::string owner = text(Field::kOwner).value_or("");
      if (!owner.empty()) check_owner_name(owner);
      imported_.link.owner = std::move(owner);
    } catch (const Problem& problem) {
      leave_out(Field::kOwner, fmt::format("is refused ({})", problem.what()));
    }
  }

  void read_tags(Format format) {
    if (row_[Field::kTags].empty()) return;
    // Shlink's export began to join tags with pipes when it gained a column for the code. Since
    // then, a comma is part of a tag.
    const bool pipes_only = format == Format::kShlink && row_.columns.has(Field::kClicks) &&
                            row_.columns.has(Field::kCode);
    std::vector<std::string>& tags = imported_.link.tags;
    for (std::string& tag : parse_list(row_[Field::kTags], pipes_only ? "|" : ",")) {
      if (!imported_.from_own_export) tag = tidy_text(tag);
      if (std::find(tags.begin(), tags.end(), tag) != tags.end()) continue;
      tags.push_back(std::move(tag));
      if (const char* fault = tags_fault(tags)) {
        warn(Field::kTags, fault, "with the tags that fit");
        tags.pop_back();
      }
    }
  }

  void read_query_handling() {
    Link& link = imported_.link;
    link.forward_query = link.replace_query = row_.merges_queries;
    if (means_nothing(row_[Field::kForwardQuery])) {
      imported_.stated.set(Field::kForwardQuery, false);
    } else if (const std::optional<bool> flag = parse_flag(row_[Field::kForwardQuery])) {
      link.forward_query = *flag;
    } else {
      leave_out(Field::kForwardQuery, "is neither true nor false");
    }
    if (means_nothing(row_[Field::kQueryMerge])) {
      // Shlink's API says whether a query is forwarded, and there is only one way in which it is.
      imported_.stated.set(Field::kQueryMerge,
                           row_.merges_queries && imported_.stated.has(Field::kForwardQuery));
    } else if (const std::string merge = column_key(row_[Field::kQueryMerge]);
               is_one_of(merge, "append replace")) {
      link.replace_query = merge == "replace";
    } else {
      leave_out(Field::kQueryMerge, "is neither append nor replace");
    }
  }

  const SourceRow& row_;
  ImportedLink& imported_;
  Warnings& warnings_;
};

}  // namespace

void read_details(const SourceRow& row, Format format, DateReader& dates, ImportedLink& imported,
                  Warnings& warnings) {
  RowDetails(row, imported, warnings).read(format, dates);
}

}  // namespace edgelink
