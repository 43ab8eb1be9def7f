#include "tools/commands/commands.hpp"

int main(int argc, char** argv) {
  return edgelink::run_command_line(edgelink::all_commands(), argc, argv);
}
