#include "create-service/links/link_imports.hpp"

#include <fmt/core.h>

#include "common/imported_codes.hpp"
#include "create-service/links/log/change_log.hpp"
#include "create-service/postgres/pipelined_transaction.hpp"

namespace edgelink {
namespace {

// The values of kLinkColumns, and of `imported`.
void append_link_row(std::string& rows, const LinkImport& imported) {
  const Link& link = imported.link;
  const Param null = std::nullopt;
  append_copy_row(rows, {link.domain,
                         link.code,
                         link.url.empty() ? null : Param(link.url),
                         link.owner,
                         link.created_at,
                         link.expires_at,
                         link.disabled_at,
                         link.disabled_by,
                         link.disabled_reason,
                         link.status,
                         link.cdn_ttl,
                         link.forward_query,
                         link.title,
                         link.tags.empty() ? null : Param(link.tags),
                         link.starts_at,
                         rules_column(link.rules),
                         link.replace_query,
                         link.key_id,
                         link.revision,
                         link.edited_at,
                         link.erased_at,
                         link.deleted_at,
                         link.expired_url,
                         link.forward_path,
                         !imported.from_own_export});
}

// Lists the codes, for the edges' filters. Links of one domain share changes if they are adjacent.
void commit_and_log_import(PipelinedTransaction& transaction,
                           const std::vector<const LinkImport*>& links) {
  struct CodeList {
    std::string_view domain;
    std::string codes;
  };
  std::vector<CodeList> lists;
  for (const LinkImport* each : links) {
    const Link& link = each->link;
    if (lists.empty() || lists.back().domain != link.domain ||
        lists.back().codes.size() + link.code.size() >= kMaxCodeListBytes) {
      lists.push_back({link.domain});
    }
    lists.back().codes.append(link.code).push_back(kCodeSeparator);
  }
  std::vector<Change> changes;
  changes.reserve(lists.size());
  for (const CodeList& list : lists) {
    changes.push_back({ChangeKind::kImport, {list.domain, list.codes}});
  }
  commit_and_log(transaction, changes, kImportTimeout);
}

}  // namespace

void copy_links(Connection& connection, std::string_view table,
                const std::vector<const LinkImport*>& links) {
  std::string rows;
  for (const LinkImport* each : links) {
    append_link_row(rows, *each);
  }
  connection.copy_in(fmt::format("COPY {} ({}, imported) FROM STDIN", table, kLinkColumns), rows);
}

void insert_imported_links(Connection& connection, const std::vector<const LinkImport*>& links,
                           const std::function<void()>& also) {
  PipelinedTransaction transaction(connection, kImportTimeout);
  transaction.run({});
  copy_links(connection, "links", links);
  also();
  commit_and_log_import(transaction, links);
}

}  // namespace edgelink
