#include "create-service/links/link_imports.hpp"

#include <fmt/core.h>

#include "common/imported_codes.hpp"
#include "create-service/links/log/change_log.hpp"

namespace edgelink {

void copy_links(Connection& connection, std::string_view table,
                const std::vector<const LinkImport*>& links) {
  std::string rows;
  for (const LinkImport* each : links) {
    const Link& link = each->link;
    append_copy_row(
        rows, given_values(link, {link.created_at, link.disabled_at, link.disabled_by,
                                  link.disabled_reason, link.key_id, link.revision, link.edited_at,
                                  link.erased_at, link.deleted_at, !each->from_own_export}));
  }
  connection.copy_in(fmt::format(R"(
      COPY {} ({}, created_at, disabled_at, disabled_by, disabled_reason, key_id, revision, edited_at,
               erased_at, deleted_at, imported) FROM STDIN)",
                                 table, kGivenColumns),
                     rows);
}

void insert_imported_links(Connection& connection, const std::vector<const LinkImport*>& links,
                           const std::function<void()>& also) {
  Transaction transaction(connection, begin_write(kImportTimeout));
  transaction.run({});
  copy_links(connection, "links", links);
  also();
  // Each change lists many codes of one domain, for the edges' filters.
  std::vector<std::pair<std::string_view, std::string>> lists;
  for (const LinkImport* each : links) {
    const Link& link = each->link;
    if (lists.empty() || lists.back().first != link.domain ||
        lists.back().second.size() + link.code.size() >= kMaxCodeListBytes) {
      lists.emplace_back(link.domain, "");
    }
    lists.back().second.append(link.code).push_back(kCodeSeparator);
  }
  WrittenLinks written{.log_lock_timeout = kImportTimeout};
  for (const auto& [domain, codes] : lists) {
    written.inserted.push_back({ChangeKind::kImport, {domain, codes}});
  }
  commit_and_log(transaction, written);
}

}  // namespace edgelink
