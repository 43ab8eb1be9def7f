#include "create-service/links/code_generator.hpp"

#include "create-service/base/crypto.hpp"
#include "create-service/base/settings.hpp"
#include "create-service/store/postgres.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kMinCounterKeyBytes = 16;

}  // namespace

CodeGenerator::CodeGenerator(const Settings& settings) : settings_(settings) {
  alphabet_ = settings.text("links.alphabet") == "unambiguous" ? kUnambiguousAlphabet : kBase62;
  if (settings.text("links.generator") != "counter") return;
  const std::string& key = settings.text("links.counter_key");
  if (key.size() < kMinCounterKeyBytes) {
    settings.refuse("links.counter_key", "must have at least 16 bytes to shuffle the counter");
  }
  shuffle_.emplace(key, alphabet_);
}

std::string CodeGenerator::draw(Connection& connection, std::size_t length) {
  if (shuffle_ && length == kGeneratedCodeLength) return shuffle_->code_for(next_value(connection));
  return random_text(length, alphabet_);
}

void CodeGenerator::skip(Connection& connection, std::int64_t count) {
  if (!shuffle_) return;
  const std::lock_guard lock(mutex_);
  connection.query("SELECT setval('code_counter', nextval('code_counter') + $1)", {count});
  block_end_ = next_;
}

void CodeGenerator::check_key(Connection& connection) const {
  const std::string check = shuffle_->key_check();
  const auto results = connection.batch(
      {{"INSERT INTO code_counter_key (key_check) VALUES ($1) ON CONFLICT DO NOTHING", {check}},
       {"SELECT key_check FROM code_counter_key"}});
  if (results[1][0].text(0) != check) {
    settings_.refuse("links.counter_key",
                     "is not the key that this database's counter was started with");
  }
}

std::uint64_t CodeGenerator::next_value(Connection& connection) {
  const std::lock_guard lock(mutex_);
  if (next_ == block_end_) {
    // PostgreSQL may have been down when the service started.
    check_key(connection);
    connection.query("SELECT skip_lost_codes()");
    const Result block = connection.query(
        "SELECT nextval(seqrelid), seqincrement FROM pg_sequence "
        "WHERE seqrelid = 'code_counter'::regclass");
    next_ = block[0].integer(0);
    block_end_ = next_ + block[0].integer(1);
  }
  return next_++;
}

}  // namespace edgelink
