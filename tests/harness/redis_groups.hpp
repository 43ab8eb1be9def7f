#pragma once

#include <cstddef>
#include <deque>
#include <string>

#include "tests/harness/redis.hpp"

namespace edgelink::test {

// A primary named "edgelink", one replica, and sentinels, which ask for no password.
class RedisSentinel {
 public:
  explicit RedisSentinel(const RedisOptions& options = {}, int sentinels = 1);

  std::string url() const;
  // As the first running sentinel sees them now.
  Redis& primary();
  Redis& replica();
  Redis& sentinel(std::size_t index = 0) { return sentinels_.at(index); }

  // Promotes the replica and returns when the sentinels name it. Kill the primary first for a
  // crash.
  void fail_over();

 private:
  Redis& running_sentinel();

  std::deque<Redis> nodes_;
  std::deque<Redis> sentinels_;
};

// Primaries that share the slots evenly. Redis keeps a new cluster down for two seconds.
class RedisCluster {
 public:
  explicit RedisCluster(const RedisOptions& options = {}, int primaries = 3);

  std::string url() const;
  std::size_t size() const { return nodes_.size(); }
  Redis& node(std::size_t index) { return nodes_.at(index); }
  Redis& owner_of(const std::string& key);
  // Any running primary but that one.
  Redis& other_than(const Redis& node);
  // Sent to the owner of the key, which is the second argument.
  RedisValue command(const Arguments& arguments);

  // Moves the keys of `key`'s slot but not yet the slot, so that its owner answers ASK.
  void begin_migration(const std::string& key, Redis& to);
  // Hands the slot over, so that its old owner answers MOVED.
  void finish_migration(const std::string& key, Redis& to);

  Redis& add_replica(Redis& primary);
  // Returns when every running node knows. Kill the primary first for a crash.
  void fail_over(Redis& replica);

 private:
  Redis& add_node();

  RedisOptions options_;
  std::deque<Redis> nodes_;
};

}  // namespace edgelink::test
