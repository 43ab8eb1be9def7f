#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace edgelink {

inline constexpr std::size_t kGeneratedCodeLength = 7;

// A keyed one-to-one map from a counter's values to codes of kGeneratedCodeLength characters: a
// Feistel network over 42 bits, applied again until the result is small enough to spell.
class CodeShuffle {
 public:
  // The alphabet has at most 64 characters, and must outlive this object.
  CodeShuffle(std::string key, std::string_view alphabet);

  // Throws std::out_of_range if there are not that many codes.
  std::string code_for(std::uint64_t value) const;

  // Differs between keys, and does not reveal one.
  std::string key_check() const;

 private:
  std::uint64_t permuted(std::uint64_t value) const;

  std::string key_;
  std::string_view alphabet_;
  std::uint64_t code_count_ = 1;
};

}  // namespace edgelink
