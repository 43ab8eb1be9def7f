// An ordinary cmocka program. cmocka_bridge_test.cpp makes it fail in the way that FAULT names.

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static int fault_is(const char* name) {
  const char* fault = getenv("FAULT");
  return fault != NULL && strcmp(fault, name) == 0;
}

static int group_setup(void** state) {
  static int answer = 42;
  *state = &answer;
  return 0;
}

static int group_teardown(void** state) {
  (void)state;
  return fault_is("teardown") ? -1 : 0;
}

static int setup(void** state) {
  (void)state;
  return fault_is("setup") ? -1 : 0;
}

static int mocked_answer(void) {
  return (int)mock();
}

static void uses_fixtures_and_mocks(void** state) {
  if (fault_is("skip")) skip();
  if (fault_is("crash")) raise(SIGSEGV);
  will_return(mocked_answer, fault_is("assertion") ? 41 : 42);
  if (fault_is("unused mock")) will_return(mocked_answer, 43);
  assert_int_equal(mocked_answer(), *(int*)*state);
}

static void gets_the_groups_state(void** state) {
  assert_int_equal(*(int*)*state, 42);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_setup(uses_fixtures_and_mocks, setup),
      cmocka_unit_test(gets_the_groups_state),
  };
  return cmocka_run_group_tests(tests, group_setup, group_teardown);
}
