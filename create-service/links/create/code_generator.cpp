#include "create-service/links/create/code_generator.hpp"

#include "create-service/base/crypto.hpp"
#include "create-service/base/settings.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kMinCounterKeyBytes = 16;

// Codes in one case need this many characters to be as hard to guess as 7 in both: 36^8 < 62^7.
constexpr std::size_t kOneCaseCodeLength = 9;
constexpr std::string_view kBase36 = "0123456789abcdefghijklmnopqrstuvwxyz";
// They may be printed in either case, so i, l and o go too.
constexpr std::string_view kUnambiguousOneCase = "23456789abcdefghjkmnpqrstuvwxyz";

}  // namespace

CodeGenerator::CodeGenerator(const Settings& settings) : settings_(settings) {
  alphabet_ = settings.text("links.alphabet") == "unambiguous" ? kUnambiguousAlphabet : kBase62;
  one_case_alphabet_ = alphabet_ == kBase62 ? kBase36 : kUnambiguousOneCase;
  if (settings.text("links.generator") != "counter") return;
  const std::string& key = settings.text("links.counter_key");
  if (key.size() < kMinCounterKeyBytes) {
    settings.refuse("links.counter_key", "must have at least 16 bytes to shuffle the counter");
  }
  shuffle_.emplace(key, alphabet_);
}

std::string CodeGenerator::draw(Connection& connection, std::optional<std::size_t> length,
                                bool in_one_case) {
  if (in_one_case) return random_text(length.value_or(kOneCaseCodeLength), one_case_alphabet_);
  const std::size_t wanted = length.value_or(kGeneratedCodeLength);
  if (shuffle_ && wanted == kGeneratedCodeLength) return shuffle_->code_for(next_value(connection));
  return random_text(wanted, alphabet_);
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
