#include "acutest.h"
#include <signal.h>
static void copies(void) { TEST_CHECK(1 == 1); }
static void prefix_sum(void) { int got = 41; TEST_CASE("small"); TEST_CHECK(got == 8); TEST_MSG("got %d", got); TEST_CHECK(got < 7); }
static void prints(void) { puts("error: harmless"); }
static void dies(void) { raise(SIGSEGV); }
TEST_LIST = {{"copies", copies}, {"prefix_sum", prefix_sum}, {"prints", prints}, {"dies", dies}, {NULL, NULL}};
