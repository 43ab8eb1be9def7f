#include "create-service/links/create/code_shuffle.hpp"

#include <stdexcept>
#include <utility>

#include "common/text.hpp"
#include "create-service/base/crypto.hpp"

namespace edgelink {
namespace {

constexpr int kFeistelRounds = 4;
constexpr unsigned kHalfBits = 21;
constexpr std::uint64_t kHalfMask = (1U << kHalfBits) - 1;

std::uint64_t round_function(std::string_view key, int round, std::uint64_t half) {
  const std::string mac = hmac_sha256(key, std::to_string(round) + ':' + std::to_string(half));
  std::uint64_t word = 0;
  for (std::size_t i = 0; i < 4; ++i) {
    word = word << 8 | static_cast<unsigned char>(mac[i]);
  }
  return word & kHalfMask;
}

}  // namespace

CodeShuffle::CodeShuffle(std::string key, std::string_view alphabet)
    : key_(std::move(key)), alphabet_(alphabet) {
  for (std::size_t i = 0; i < kGeneratedCodeLength; ++i) {
    code_count_ *= alphabet_.size();
  }
}

std::string CodeShuffle::code_for(std::uint64_t value) const {
  if (value >= code_count_) throw std::out_of_range("the code counter has run out");
  do {
    value = permuted(value);
  } while (value >= code_count_);

  std::string code(kGeneratedCodeLength, '\0');
  for (auto digit = code.rbegin(); digit != code.rend(); ++digit) {
    *digit = alphabet_[value % alphabet_.size()];
    value /= alphabet_.size();
  }
  return code;
}

std::string CodeShuffle::key_check() const {
  return to_hex(hmac_sha256(key_, "key check"));
}

std::uint64_t CodeShuffle::permuted(std::uint64_t value) const {
  std::uint64_t left = value >> kHalfBits;
  std::uint64_t right = value & kHalfMask;
  for (int round = 0; round < kFeistelRounds; ++round) {
    left = std::exchange(right, left ^ round_function(key_, round, right));
  }
  return left << kHalfBits | right;
}

}  // namespace edgelink
