#pragma once

#include <string>

namespace edgelink::test {

// Fills `data_directory` with a stopped cluster. Copying one costs a twentieth of initdb and
// `edgelink migrate`, so those run once and their result is kept in the build directory.
void copy_postgres_template(const std::string& data_directory, bool migrated);

}  // namespace edgelink::test
