#pragma once

#include <sys/types.h>

#include <string>

// A process that outlives the test program and clears away what a crash would leave behind.
namespace edgelink::test::janitor {

void watch_process(pid_t pid);
void forget_process(pid_t pid);
void watch_directory(const std::string& path);

}  // namespace edgelink::test::janitor
