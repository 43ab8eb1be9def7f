#pragma once

#include "create-service/base/settings.hpp"
#include "create-service/links/create/code_generator.hpp"
#include "create-service/links/create/idempotency_keys.hpp"
#include "create-service/links/link_policy.hpp"

namespace edgelink {

inline constexpr std::size_t kMaxBatchLinks = 1000;

// There are so few such codes that some are taken, and that scanners may have had a 404 for them.
inline bool has_short_code(const NewLink& wanted) {
  return wanted.code_length.value_or(kGeneratedCodeLength) < kGeneratedCodeLength;
}

// Creates links, in three steps: check(), screen() and write().
class LinkCreator {
 public:
  // Throws BadSetting.
  LinkCreator(const Settings& settings, Database& database, const Domains& domains,
              const LinkPolicy& policy);

  // All three steps for one link. Throws a Problem if it is refused.
  Link create(LinkDraft draft, const Caller& caller);

  // Checks the caller's rights and the draft's fields, in memory. Throws a Problem.
  NewLink check(LinkDraft draft, const Caller& caller) const;

  // Refuses the pending links whose targets have a bad reputation. May wait on the network.
  void screen(std::vector<NewLink>& links) const;

  // Returns the batch once it has been committed. It is tried again after a deadlock, and after a
  // change of its domains.
  CreateBatch write(CreateBatch batch);

  // Writes several in one transaction. Waiting longer than `lock_timeout` for a code or an
  // idempotency key is a SqlError. After any SqlError nothing was written.
  std::vector<CreateBatch> write_group(std::vector<CreateBatch> batches, Duration lock_timeout);

  // Other shorteners' APIs match more loosely than `reuse`. This finds the oldest live link with
  // the owner, domain, target, expiry and rules of `wanted`, which check() has made. Its code, tags
  // and start must match only where `wanted` has them.
  std::optional<Link> find_like(Link wanted, std::string_view code_prefix = {}) const;

  const IdempotencyKeys& idempotency_keys() const { return idempotency_keys_; }

  // Throws BadSetting if the counter is in use, and was started with another key.
  void check_counter_key() const { generator_.check_key(database_); }

 private:
  void follow_domains(CreateBatch& batch) const;
  void insert_or_reuse(Transaction& transaction, std::vector<NewLink*> links);

  Database& database_;
  const Domains& domains_;
  const LinkPolicy& policy_;
  CodeGenerator generator_;
  IdempotencyKeys idempotency_keys_;
  Duration longest_lock_wait_;
};

}  // namespace edgelink
