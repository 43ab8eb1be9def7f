#pragma once

#include "create-service/base/settings.hpp"
#include "create-service/keys/caller.hpp"
#include "create-service/links/create/code_generator.hpp"
#include "create-service/links/create/idempotency_keys.hpp"
#include "create-service/links/create/new_link.hpp"
#include "create-service/links/domains/domains.hpp"
#include "create-service/links/link_policy.hpp"

namespace edgelink {

inline constexpr std::size_t kMaxBatchLinks = 1000;

// Links that are asked for together, and later what became of them. They are written in one
// transaction, which other batches may share.
struct CreateBatch {
  std::vector<NewLink> links;

  // With a key, the batch is written at most once. A retry must get the first answer word for word,
  // so the front end composes that answer inside the transaction, and it is stored there.
  std::optional<IdempotencyKey> key;
  std::function<void(const std::vector<NewLink>&, StoredReply&)> compose_reply;
  std::optional<StoredReply> reply;  // once written, if there is a key
  bool is_retry = false;             // nothing was written, and `reply` is an earlier one

  // A link that was found, not made, may come from a create that failed before it was logged. If
  // so, LinkCreator::confirm() must come before the answer.
  bool needs_confirming = false;
};

// Creates links, in three steps: check(), screen() and write().
class LinkCreator {
 public:
  // Throws BadSetting.
  LinkCreator(const Settings& settings, Database& database, const Domains& domains,
              const LinkPolicy& policy);

  // All three steps for one link. Throws a Problem if it is refused.
  Link create(LinkDraft draft, const Caller& caller);

  NewLink check(LinkDraft draft, const Caller& caller) const {
    return check_draft(std::move(draft), caller, domains_, policy_);
  }

  // Refuses the pending links whose targets have a bad reputation. May wait on the network.
  void screen(std::vector<NewLink>& links) const;

  // Returns the batch once it has been committed. It is tried again after a deadlock.
  CreateBatch write(const CreateBatch& batch);

  // Writes several in one transaction. Plain creates take one round trip. Aliases and reuse add one
  // each, and another if there are idempotency keys. Waiting longer than `lock_timeout` for a code
  // or a key is a SqlError. After any SqlError nothing was written.
  std::vector<CreateBatch> write_group(std::vector<CreateBatch> batches, Duration lock_timeout);

  // May wait for a second, and then throws Unavailable. write() calls it itself.
  void confirm(const CreateBatch& written) const;

  std::optional<StoredReply> earlier_reply(const IdempotencyKey& key) const;

  // Throws BadSetting if the counter is in use, and was started with another key.
  void check_counter_key() const;

 private:
  void write_once(std::vector<CreateBatch>& batches, Duration lock_timeout, bool optimistic);

  Database& database_;
  const Domains& domains_;
  const LinkPolicy& policy_;
  CodeGenerator generator_;
  Duration key_lifetime_;
  Duration longest_lock_wait_;
};

}  // namespace edgelink
