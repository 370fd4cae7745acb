#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>
#include <csignal>
#include <stdexcept>
TEST_CASE("copies") { MESSAGE("error: harmless"); WARN(1 == 2); }
TEST_SUITE("scan") {
TEST_CASE("prefix sum") {
  int got = 41;
  SUBCASE("small") { INFO("of three"); CHECK(got == 8); CHECK(got < 7); }
  SUBCASE("large") { REQUIRE(got == 9); }
}
}
TEST_CASE("throws") { throw std::runtime_error("no device"); }
SCENARIO("a vector grows") { GIVEN("an empty one") { FAIL("no room"); } }
TEST_CASE("known" * doctest::may_fail()) { CHECK(1 == 2); }
TEST_CASE("must fail" * doctest::should_fail()) { CHECK(1 == 3); }
TEST_CASE("fails once" * doctest::expected_failures(1)) { CHECK(1 == 4); }
TEST_CASE("mended" * doctest::should_fail()) { CHECK(1 == 1); }
TEST_CASE("dies" * doctest::skip()) { std::raise(SIGSEGV); }
