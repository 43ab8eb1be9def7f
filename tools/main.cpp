#include "tools/cli/command_line.hpp"

int main(int argc, char** argv) {
  return edgelink::run_command_line(argc, argv);
}
