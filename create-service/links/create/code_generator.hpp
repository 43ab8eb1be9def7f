#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "create-service/links/create/code_shuffle.hpp"

namespace edgelink {

class Connection;
class Settings;

inline constexpr std::size_t kMinGeneratedCodeLength = 4;
inline constexpr std::size_t kMaxGeneratedCodeLength = 16;

// Base62 without 0, O, 1, I and l.
inline constexpr std::string_view kUnambiguousAlphabet =
    "23456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";

// Proposes codes; only the primary key decides that one is free.
class CodeGenerator {
 public:
  // Throws BadSetting.
  explicit CodeGenerator(const Settings& settings);

  // Only codes of the usual length and in both cases come from the counter; the others are random.
  // The counter may use the connection, in a transaction or not.
  std::string draw(Connection& connection, std::optional<std::size_t> length, bool in_one_case);

  // Leaves `count` of the counter's values unused, to get past a long run of taken codes.
  void skip(Connection& connection, std::int64_t count);

  bool uses_counter() const { return shuffle_.has_value(); }

  // Records the counter's key on first use. Throws BadSetting if another key was recorded.
  void check_key(Connection& connection) const;

 private:
  std::uint64_t next_value(Connection& connection);

  const Settings& settings_;
  std::string_view alphabet_;
  std::string_view one_case_alphabet_;
  std::optional<CodeShuffle> shuffle_;
  std::mutex mutex_;
  std::uint64_t next_ = 0;
  std::uint64_t block_end_ = 0;
};

}  // namespace edgelink
