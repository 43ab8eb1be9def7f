#pragma once

#include "create-service/base/settings.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {

inline constexpr std::size_t kGeneratedCodeLength = 7;
inline constexpr std::size_t kMinGeneratedCodeLength = 4;
inline constexpr std::size_t kMaxGeneratedCodeLength = 16;

// Base62 without 0, O, 1, I and l.
inline constexpr std::string_view kUnambiguousAlphabet =
    "23456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";

// A one-to-one map from a counter's values to codes of the usual length, which depends on `secret`:
// a Feistel network over 42 bits, applied again until the result is small enough to spell. The
// alphabet has at most 64 characters. Throws std::out_of_range if there are not that many codes.
std::string shuffled_code(std::uint64_t value, std::string_view secret, std::string_view alphabet);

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

  // Throws BadSetting if the counter is in use, and was started with another key.
  void check_key(Database& database) const;

 private:
  void check_key(Connection& connection) const;
  std::uint64_t next_value(Connection& connection);

  const Settings& settings_;
  std::string_view alphabet_;
  std::string_view one_case_alphabet_;
  std::string counter_key_;  // empty if all codes are random
  std::mutex mutex_;
  std::uint64_t next_ = 0;
  std::uint64_t block_end_ = 0;
};

}  // namespace edgelink
