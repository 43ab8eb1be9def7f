#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace edgelink {

struct Account {
  std::string name;
  uid_t user = 0;
  gid_t group = 0;
};

// Who runs what must not run as root: "postgres", or failing that "nobody". Nothing if this process
// is not root.
std::optional<Account> unprivileged_account();

// Gives a directory and all in it to the account, if there is one.
void hand_over(const std::string& path, const std::optional<Account>& account);

// Searches PATH and the sbin directories. Throws std::runtime_error if it is not installed.
std::string find_program(const std::string& name);

// One of the server's programs, which Debian keeps off PATH; of the newest version unless `major`
// names one.
std::string find_postgres_program(const std::string& name, const std::string& major = {});

}  // namespace edgelink
