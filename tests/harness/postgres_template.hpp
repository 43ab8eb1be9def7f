#pragma once

#include <string>

namespace edgelink::test {

// Fills `data_directory` with a stopped cluster. Copying one costs a twentieth of initdb and
// `edgelink migrate`, so those run once and their result is kept in the build directory.
// `name` is empty, migrated, or distributed/ and one of coordinator, worker1 and worker2.
void copy_postgres_template(const std::string& data_directory, const std::string& name);

}  // namespace edgelink::test
