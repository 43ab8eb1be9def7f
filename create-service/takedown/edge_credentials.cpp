#include "create-service/takedown/edge_credentials.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/click_batch.hpp"
#include "common/edge_user.hpp"
#include "common/redis_claim.hpp"
#include "common/text.hpp"
#include "create-service/base/crypto.hpp"
#include "create-service/base/problem.hpp"
#include "create-service/postgres/schema.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kEdgePasswordLength = 32;

// It is part of a role's name, which has at most 63 bytes, and of Redis's key patterns.
bool is_edge_user_name(std::string_view name) {
  return !name.empty() && name.size() <= 48 &&
         name.find_first_not_of(std::string(kBase62) + "-_.") == std::string_view::npos;
}

// Each bracket pairs its commands with its keys alone.
std::vector<std::string> redis_rules(const std::string& name, const std::string& password,
                                     unsigned redis_database) {
  return {"reset",
          "on",
          "#" + to_hex(sha256(password)),
          "+ping",
          redis_database == 0 ? "-select" : "+select",
          "+role",
          "+asking",
          "+cluster|slots",
          fmt::format("(+get ~{}* ~{} ~{})", kLinkKeyPrefix, kDomainListKey, kRedisClaimKey),
          fmt::format("(+xadd +xlen +memory|usage ~{})", kClickStreamKey),
          fmt::format("(+hset ~{} ~{})", kClickWritersKey, heartbeats_key(name)),
          fmt::format("(+sadd ~{})", kEdgeUsersKey)};
}

// Runs an ACL command on every primary, and has each keep the result over a restart. Returns
// whether any counted a user.
bool change_redis_users(Redis& redis, const RedisCommand& command, const std::string& in_config,
                        std::vector<ManualStep>& steps) {
  const auto changed = redis.run_on_every_primary(command);
  // A server has its users either in an ACL file or in redis.conf, and fails the other command.
  std::vector<RedisEndpoint> saved;
  for (const RedisCommand& save :
       {RedisCommand{"ACL", "SAVE"}, RedisCommand{"CONFIG", "REWRITE"}}) {
    if (saved.size() >= changed.size()) break;
    for (const auto& [server, reply] : redis.run_on_every_primary(save)) {
      if (!reply.is_error()) saved.push_back(server);
    }
  }
  for (const auto& [server, reply] : changed) {
    if (reply.is_error()) {
      steps.push_back({fmt::format("Redis at {} said \"{}\". Run there", server.text(), reply.text),
                       fmt::to_string(fmt::join(command, " "))});
    } else if (std::ranges::count(saved, server) == 0) {
      steps.push_back(
          {fmt::format("Redis at {} cannot save its users. In its configuration", server.text()),
           in_config, false});
    }
  }
  return std::ranges::any_of(changed, [](const auto& each) { return each.reply.integer > 0; });
}

// A stream's ids only rise, and a writer may choose them. So an edge that used the highest id has
// stopped everyone's clicks. Only a new stream forgets that id, so this moves the entries to one. A
// batch that is then read twice counts once, by its own id. Entries with 100 fields or more are
// dropped: no batch has so many, and unpack() would fail on thousands.
constexpr const char* kRenumberClickStream = R"(
    if redis.call('EXISTS', KEYS[1]) == 0 then return end
    local info, last_ms = redis.call('XINFO', 'STREAM', KEYS[1]), 0
    for i = 1, #info, 2 do
      if info[i] == 'last-generated-id' then last_ms = tonumber(info[i + 1]:match('%d+')) end
    end
    if last_ms / 1000 < redis.call('TIME')[1] + 86400 then return end
    local entries = redis.call('XRANGE', KEYS[1], '-', '+')
    redis.call('DEL', KEYS[1])
    for _, entry in ipairs(entries) do
      if #entry[2] < 100 then redis.call('XADD', KEYS[1], '*', unpack(entry[2])) end
    end)";

// An edge may add any name to the set, and each costs every proof a read. A real edge beats.
void drop_users_without_heartbeats(Redis& redis) {
  const std::string users_key(kEdgeUsersKey);
  std::string cursor = "0";
  do {
    const RedisReply page = redis.run({"SSCAN", users_key, cursor, "COUNT", "1000"});
    cursor = page.elements.at(0).text;
    const std::vector<RedisReply>& users = page.elements.at(1).elements;
    std::vector<RedisCommand> questions(users.size());
    std::ranges::transform(users, questions.begin(), [](const RedisReply& user) {
      return RedisCommand{"EXISTS", heartbeats_key(user.text)};
    });
    const std::vector<RedisReply> exists = redis.pipeline(questions);
    RedisCommand drop{"SREM", users_key};
    for (std::size_t i = 0; i < users.size(); ++i) {
      if (!exists[i].is_error() && exists[i].integer == 0) drop.push_back(users[i].text);
    }
    if (drop.size() > 2) redis.run(drop);
  } while (cursor != "0");
}

ManualStep refused_by_postgres(const SqlError& error, const std::string& sql) {
  if (error.state != "42501") throw error;  // anything but insufficient privilege
  return {fmt::format("PostgreSQL said \"{}\". Run as a superuser, in this database", error.what()),
          sql};
}

}  // namespace

EdgeCredentials add_edge_credentials(Database& database, Redis* redis, unsigned redis_database,
                                     const std::string& name) {
  if (!is_edge_user_name(name))
    throw Problem(400, "an edge's name has 1 to 48 letters, digits, '-', '_' or '.'");
  EdgeCredentials edge{.user = std::string(kEdgeUserPrefix) + name,
                       .postgres_password = random_text(kEdgePasswordLength)};
  Connection connection = database.connection();
  require_current_schema(connection);
  // New passwords would shut out an edge that is running. A role that cannot log in is one that
  // `edges remove` had to leave.
  const Result role =
      connection.query("SELECT rolcanlogin FROM pg_roles WHERE rolname = $1", {edge.user});
  if (!role.empty() && role[0].boolean(0)) {
    throw conflict("the role " + edge.user +
                   " exists; run `edgelink edges remove` first, or choose another name");
  }
  if (redis != nullptr) {
    edge.redis_password = random_text(kEdgePasswordLength);
    const std::vector<std::string> rules = redis_rules(name, edge.redis_password, redis_database);
    edge.redis_acl = fmt::format("user {} {}", edge.user, fmt::join(rules, " "));
    RedisCommand command{"ACL", "SETUSER", edge.user};
    command.insert(command.end(), rules.begin(), rules.end());
    change_redis_users(*redis, command, edge.redis_acl, edge.steps);
  }
  try {
    grant_edge_role(connection, edge.user, edge.postgres_password);
    if (!role.empty())
      connection.run_script("ALTER ROLE " + connection.identifier(edge.user) + " LOGIN");
  } catch (const SqlError& error) {
    edge.steps.push_back(refused_by_postgres(
        error, fmt::format("{} ROLE {} LOGIN PASSWORD '{}';", role.empty() ? "CREATE" : "ALTER",
                           connection.identifier(edge.user),
                           connection.password_verifier(edge.user, edge.postgres_password))));
    edge.steps.push_back({"Then run here", "edgelink migrate --edge-role " + edge.user});
  }
  return edge;
}

RemovedCredentials remove_edge_credentials(Database& database, Redis* redis,
                                           const std::string& name) {
  RemovedCredentials removed;
  if (!is_edge_user_name(name)) return removed;
  const std::string user = std::string(kEdgeUserPrefix) + name;
  Connection connection = database.connection();
  if (!connection.query("SELECT FROM pg_roles WHERE rolname = $1", {user}).empty()) {
    removed.existed = true;
    // The role is shut before its sessions are ended, so that none can start in between. Only a
    // member may end them or drop its rights.
    const std::string role = connection.identifier(user);
    const std::vector<std::string> script{
        "ALTER ROLE " + role + " NOLOGIN;", "GRANT " + role + " TO CURRENT_USER;",
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '" + user + "';",
        "DROP OWNED BY " + role + ";", "DROP ROLE " + role + ";"};
    try {
      for (const std::string& sql : script) {
        connection.run_script(sql);
      }
    } catch (const SqlError& error) {
      // A copy of the database on the same server has grants to the role too, so that must stay.
      removed.steps.push_back(
          error.state == "2BP01"
              ? ManualStep{"The role can no longer log in, but another database has grants to it. "
                           "To drop it, run there",
                           "DROP OWNED BY " + role + "; DROP ROLE " + role + ";", false}
              : refused_by_postgres(error, fmt::to_string(fmt::join(script, " "))));
    }
  }
  if (redis != nullptr) {
    std::vector<ManualStep> steps;
    removed.existed |=
        change_redis_users(*redis, {"ACL", "DELUSER", user},
                           "delete any line that starts with `user " + user + "`", steps);
    if (removed.existed) removed.steps.insert(removed.steps.end(), steps.begin(), steps.end());
    redis->run({"DEL", heartbeats_key(name)});
    drop_users_without_heartbeats(*redis);
    redis->run({"EVAL", kRenumberClickStream, "1", std::string(kClickStreamKey)},
               std::chrono::minutes(1));
  }
  return removed;
}

std::vector<std::string> edges_with_credentials(Database& database) {
  return database
      .query(R"(
      SELECT ARRAY(SELECT substr(rolname, length($1) + 1) FROM pg_roles
                   WHERE starts_with(rolname, $1) AND has_table_privilege(oid, 'link_changes', 'SELECT')
                   ORDER BY 1))",
             {kEdgeUserPrefix})[0]
      .text_list(0);
}

}  // namespace edgelink
