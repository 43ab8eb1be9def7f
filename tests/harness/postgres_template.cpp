#include "tests/harness/postgres_template.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "tests/harness/postgres.hpp"
#include "tools/process/host.hpp"

namespace edgelink::test {
namespace {

namespace fs = std::filesystem;

class FileLock {
 public:
  explicit FileLock(const std::string& path)
      : descriptor_(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0644)) {
    flock(descriptor_, LOCK_EX);
  }
  ~FileLock() {
    flock(descriptor_, LOCK_UN);
    close(descriptor_);
  }

 private:
  int descriptor_;
};

// Changes whenever the program is rebuilt or upgraded.
std::string program_stamp(const std::string& path) {
  return path + " " + std::to_string(fs::last_write_time(path).time_since_epoch().count());
}

void make_empty_cluster(const std::string& destination) {
  const TempDir scratch;
  const std::string data = scratch.path("data");
  hand_over(scratch.path(), unprivileged_account());
  run_ok({find_postgres_program("initdb"), "--pgdata", data, "--username=edgelink", "--auth=trust",
          "--encoding=UTF8", "--locale=C.UTF-8", "--wal-segsize=1", "--no-sync"},
         {.unprivileged = true});
  run_ok({find_postgres_program("postgres"), "--single", "-F", "-D", data, "template1"},
         {.input = "ALTER DATABASE postgres RENAME TO edgelink\n"
                   "ALTER DATABASE template0 IS_TEMPLATE false\n"
                   "DROP DATABASE template0\n",
          .unprivileged = true});
  fs::copy(data, destination, fs::copy_options::recursive);
}

void keep_cluster(Postgres& postgres, const std::string& destination) {
  postgres.stop();
  fs::copy(postgres.directory().path("data"), destination, fs::copy_options::recursive);
}

void make_migrated_cluster(const std::string& destination) {
  Postgres postgres({.migrated = false, .citus = false});
  run_ok({program_path(), "migrate"},
         {.environment = {{"EDGELINK_POSTGRES", postgres.conninfo()}}});
  keep_cluster(postgres, destination);
}

void make_distributed_clusters(const std::string& destination) {
  Postgres coordinator({.migrated = false, .citus = true});
  coordinator.become_coordinator();
  const std::array<std::pair<const char*, Postgres*>, 3> nodes{
      {{"/coordinator", &coordinator},
       {"/worker1", &coordinator.add_worker()},
       {"/worker2", &coordinator.add_worker()}}};
  run_ok({program_path(), "migrate", "--distribute"},
         {.environment = {{"EDGELINK_POSTGRES", coordinator.conninfo()}}});
  fs::create_directory(destination);
  for (const auto& [name, node] : nodes) {
    // These ports will be other tests', and a copy must not connect to them.
    node->sql("UPDATE pg_dist_node SET isactive = false");
    keep_cluster(*node, destination + name);
  }
}

}  // namespace

void copy_postgres_template(const std::string& data_directory, const std::string& name) {
  const std::string kind = name.substr(0, name.find('/'));
  const std::string cached = build_path("test-cache/" + kind);
  const std::string stamp = program_stamp(find_postgres_program("postgres")) +
                            (kind == "empty" ? "" : program_stamp(program_path()));
  fs::create_directories(build_path("test-cache"));
  const FileLock lock(cached + ".lock");
  if (read_file(cached + ".stamp") != stamp) {
    fs::remove(cached + ".stamp");
    fs::remove_all(cached);
    (kind == "empty"      ? make_empty_cluster
     : kind == "migrated" ? make_migrated_cluster
                          : make_distributed_clusters)(cached);
    write_file(cached + ".stamp", stamp);
  }
  fs::copy(build_path("test-cache/" + name), data_directory, fs::copy_options::recursive);
}

}  // namespace edgelink::test
