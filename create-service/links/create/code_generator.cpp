#include "create-service/links/create/code_generator.hpp"

#include <boost/endian/conversion.hpp>
#include <cmath>

#include "common/text.hpp"
#include "create-service/base/crypto.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kMinCounterKeyBytes = 16;

// Codes in one case need this many characters to be as hard to guess as 7 in both: 36^8 < 62^7.
constexpr std::size_t kOneCaseCodeLength = 9;
constexpr std::string_view kBase36 = "0123456789abcdefghijklmnopqrstuvwxyz";
// They may be printed in either case, so i, l and o go too.
constexpr std::string_view kUnambiguousOneCase = "23456789abcdefghjkmnpqrstuvwxyz";

constexpr int kFeistelRounds = 4;
constexpr unsigned kHalfBits = 21;
constexpr std::uint64_t kHalfMask = (1U << kHalfBits) - 1;

std::uint64_t permuted(std::uint64_t value, std::string_view secret) {
  std::uint64_t left = value >> kHalfBits;
  std::uint64_t right = value & kHalfMask;
  for (int round = 0; round < kFeistelRounds; ++round) {
    const std::string mac =
        hmac_sha256(secret, std::to_string(round) + ':' + std::to_string(right));
    const auto word =
        boost::endian::load_big_u32(reinterpret_cast<const unsigned char*>(mac.data()));
    left = std::exchange(right, left ^ (word & kHalfMask));
  }
  return left << kHalfBits | right;
}

}  // namespace

std::string shuffled_code(std::uint64_t value, std::string_view secret, std::string_view alphabet) {
  const auto code_count =
      static_cast<std::uint64_t>(std::llround(std::pow(alphabet.size(), kGeneratedCodeLength)));
  if (value >= code_count) throw std::out_of_range("the code counter has run out");
  do {
    value = permuted(value, secret);
  } while (value >= code_count);

  std::string code(kGeneratedCodeLength, '\0');
  for (auto digit = code.rbegin(); digit != code.rend(); ++digit) {
    *digit = alphabet[value % alphabet.size()];
    value /= alphabet.size();
  }
  return code;
}

CodeGenerator::CodeGenerator(const Settings& settings) : settings_(settings) {
  alphabet_ = settings.text("links.alphabet") == "unambiguous" ? kUnambiguousAlphabet : kBase62;
  one_case_alphabet_ = alphabet_ == kBase62 ? kBase36 : kUnambiguousOneCase;
  if (settings.text("links.generator") != "counter") return;
  counter_key_ = settings.text("links.counter_key");
  if (counter_key_.size() < kMinCounterKeyBytes) {
    settings.refuse("links.counter_key", "must have at least 16 bytes to shuffle the counter");
  }
}

std::string CodeGenerator::draw(Connection& connection, std::optional<std::size_t> length,
                                bool in_one_case) {
  if (in_one_case) return random_text(length.value_or(kOneCaseCodeLength), one_case_alphabet_);
  const std::size_t wanted = length.value_or(kGeneratedCodeLength);
  if (counter_key_.empty() || wanted != kGeneratedCodeLength) return random_text(wanted, alphabet_);
  return shuffled_code(next_value(connection), counter_key_, alphabet_);
}

void CodeGenerator::skip(Connection& connection, std::int64_t count) {
  if (counter_key_.empty()) return;
  const std::lock_guard lock(mutex_);
  connection.query("SELECT setval('code_counter', nextval('code_counter') + $1)", {count});
  block_end_ = next_;
}

void CodeGenerator::check_key(Database& database) const {
  if (counter_key_.empty()) return;
  Connection connection = database.connection();
  check_key(connection);
}

// The first use records a hash of the key.
void CodeGenerator::check_key(Connection& connection) const {
  const std::string check = to_hex(hmac_sha256(counter_key_, "key check"));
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
