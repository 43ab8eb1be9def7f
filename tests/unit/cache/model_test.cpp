#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <list>
#include <sstream>
#include <string>

#include "tests/bench/numbered_cache.hpp"

namespace edgelink::test {
namespace {

// A list of entries, newest first, with which every answer of a cache is compared.
class ModelledCache {
 public:
  // If `exact`, the cache has room for its cap and must hold just what the model does. Otherwise it
  // may forget, but never invent.
  ModelledCache(std::size_t bytes, const CacheOptions& options, bool exact)
      : cache_(bytes, options), cap_(exact ? options.max_entries : 0) {}

  // Each bit field of `step` chooses one thing, so that shrinking a number simplifies the step.
  void apply(std::uint64_t step) {
    const auto choose = [&step](std::uint64_t among) {
      const std::uint64_t choice = step % among;
      step /= among;
      return choice;
    };
    const std::uint64_t action = choose(64);
    const std::string code = code_of(choose(20));
    const std::string domain(choose(2) * 100, 'd');
    HashedKey key = hashed(code, domain);
    key.hash &= 0xC000'0001;  // so that chains are long and hashes collide
    now_ += static_cast<std::int64_t>(choose(3));
    Item item{.key = joined(key.key), .fresh_until = now_ + static_cast<std::int64_t>(choose(50))};

    if (action < 24) return check(key);
    if (action < 50) {
      item.target.resize(choose(2) != 0 ? choose(kMaxTargetBytes + 1) : choose(200));
      std::generate(item.target.begin(), item.target.end(), [&] { return ++filler_ % 251; });
      if (choose(2) != 0) item.link.expires_at_ms = now_ + 5;
      if (choose(2) != 0) item.link.cdn_ttl = choose(3);
      item.link.status = std::array<std::uint16_t, 5>{0, 301, 302, 307, 308}[choose(5)];
      item.link.forward_query = choose(2) != 0;
      item.link.replace_query = choose(4) == 0;
      if (choose(4) == 0) item.link.starts_at_ms = now_ + 2;
      static const std::string kRules(kMaxRulesBytes, 'r');
      if (choose(4) == 0) item.link.rules = std::string_view(kRules).substr(choose(kMaxRulesBytes));
      return store(key, item);
    }
    if (action < 56) {
      item.missing = true;
      return store(key, item);
    }
    if (action < 62) {
      cache_.drop(key);
      forget(item.key);
    } else {
      sweep(action == 63);
    }
  }

 private:
  struct Item {
    std::string key;
    bool missing = false;
    std::string target;
    LinkRecord link;
    std::int64_t fresh_until = 0;

    LinkRecord record() const {
      LinkRecord whole = link;
      whole.target = target;
      return whole;
    }
  };

  void forget(const std::string& key) {
    items_.remove_if([&](const Item& item) { return item.key == key; });
  }

  void store(const HashedKey& key, const Item& item) {
    const auto stored = item.missing
                            ? cache_.store_missing(key, item.fresh_until, OpenGuard())
                            : cache_.store(key, item.record(), item.fresh_until, OpenGuard());
    RC_ASSERT(stored == LinkCache::Stored::kYes);
    forget(item.key);
    items_.push_front(item);
    std::uint64_t links = 0;
    if (cap_ != 0)
      items_.remove_if([&](const Item& old) { return !old.missing && ++links > cap_; });
    if (cap_ != 0) RC_ASSERT(cache_.stats().links == std::min(links, cap_));
    check(key, true);
  }

  void sweep(bool links_too) {
    items_.remove_if([&](const Item& item) { return item.missing || links_too; });
    links_too ? cache_.clear() : cache_.drop_all_missing();
  }

  void check(const HashedKey& key, bool just_stored = false) {
    const auto found = cache_.find(key, now_, cache_.last);
    const auto item = std::find_if(items_.begin(), items_.end(),
                                   [&](const Item& each) { return each.key == joined(key.key); });
    if (item == items_.end() || (item->missing && item->fresh_until <= now_)) {
      RC_ASSERT(found == LinkCache::Found::kNothing);
      return;
    }
    if (found == LinkCache::Found::kNothing && cap_ == 0 && !just_stored) return;
    RC_ASSERT(found == (item->missing ? LinkCache::Found::kMissing : LinkCache::Found::kLink));
    RC_ASSERT(cache_.last.link == item->record());
    RC_ASSERT(std::max(cache_.last.fresh_until_ms, now_) == std::max(item->fresh_until, now_));
    items_.splice(items_.begin(), items_, item);
  }

  NumberedCache cache_;
  std::uint64_t cap_;
  std::list<Item> items_;
  std::int64_t now_ = kNow;
  unsigned filler_ = 0;
};

template <typename Property>
void check_seeded(Property property) {
  const rc::detail::TestParams parameters{.seed = 1, .maxSuccess = 40, .maxSize = 600};
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), parameters);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << message.str();
}

void apply_random_steps(ModelledCache& cache) {
  const auto step = rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>());
  for (const std::uint64_t each : *rc::gen::container<std::vector<std::uint64_t>>(step)) {
    cache.apply(each);
  }
}

TEST(CacheModel, ASmallCappedCacheIsExactlyAnLru) {
  check_seeded([] {
    ModelledCache cache(kMiB, {.max_entries = *rc::gen::inRange<std::uint64_t>(1, 30)}, true);
    apply_random_steps(cache);
  });
}

TEST(CacheModel, ACrowdedCacheAnswersRightlyOrNotAtAll) {
  check_seeded([] {
    ModelledCache cache(kSmallestCacheBytes, {.admission = *rc::gen::arbitrary<bool>()}, false);
    apply_random_steps(cache);
  });
}

}  // namespace
}  // namespace edgelink::test
