#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>

// Synthetic links and traffic for benchmarks and tests. workload.py makes the same links.
namespace edgelink::test {

// Seven base62 characters, different for each number below 62^7.
inline std::string code_of(std::uint64_t number) {
  constexpr std::string_view kDigits =
      "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  std::uint64_t scrambled = (number + 1) * 2'654'435'761;
  std::string code(7, '0');
  for (char& digit : code) {
    digit = kDigits[scrambled % 62];
    scrambled /= 62;
  }
  return code;
}

inline std::string target_of(std::string_view code, std::size_t bytes = 100) {
  std::string target = std::string("https://example.com/").append(code).append("/");
  target.resize(bytes, 'x');
  return target;
}

// Draws 0 to count - 1, with odds in proportion to (number + 1) ^ -exponent, by Hörmann and
// Derflinger's rejection-inversion, which needs no table.
class Zipf {
 public:
  Zipf(std::uint64_t count, double exponent, std::uint64_t seed = 1)
      : exponent_(exponent),
        count_(static_cast<double>(count)),
        random_(seed),
        areas_(area(1.5) - 1, area(count_ + 0.5)) {}

  std::uint64_t operator()() {
    for (;;) {
      const double drawn = areas_(random_);
      const double rank = std::clamp(std::round(rank_at(drawn)), 1.0, count_);
      if (drawn >= area(rank + 0.5) - std::pow(rank, -exponent_)) {
        return static_cast<std::uint64_t>(rank) - 1;
      }
    }
  }

 private:
  double area(double rank) const {
    return exponent_ == 1 ? std::log(rank) : (std::pow(rank, 1 - exponent_) - 1) / (1 - exponent_);
  }
  double rank_at(double area) const {
    return exponent_ == 1 ? std::exp(area)
                          : std::pow(1 + area * (1 - exponent_), 1 / (1 - exponent_));
  }

  double exponent_;
  double count_;
  std::mt19937_64 random_;
  std::uniform_real_distribution<double> areas_;
};

}  // namespace edgelink::test
