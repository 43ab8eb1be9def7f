#pragma once

// The build includes this ahead of every C file in a test folder, so an ordinary cmocka program
// needs no change: its main() runs at start-up, and each test that it would have run becomes the
// GoogleTest case <file name>.<test name> instead.

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#include <cmocka.h>

int edgelink_add_cmocka_group(const char* file, const char* group, const struct CMUnitTest* tests,
                              size_t count, CMFixtureFunction setup, CMFixtureFunction teardown);

// module_path() and nginx_path(), for C.
const char* edgelink_module_path(void);
const char* edgelink_nginx_path(void);

#ifdef __cplusplus
}
#else

static int cmocka_file_main(void);

__attribute__((constructor)) static void add_cmocka_file(void) {
  cmocka_file_main();
}

#define main(...) cmocka_file_main(void)
#define _cmocka_run_group_tests(...) edgelink_add_cmocka_group(__FILE__, __VA_ARGS__)

#endif
