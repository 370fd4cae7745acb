#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
#endif
#include <csignal>
#include <iostream>
TEST_CASE("copies") { std::cout << "error: harmless\n"; CHECK(1 == 1); }
TEST_CASE("prefix sum") {
  int got = 41;
  SECTION("small") { INFO("of three"); CHECK(got == 8); CHECK(got < 7); }
  SECTION("large") { SECTION("odd") { REQUIRE(got == 9); } }
}
TEST_CASE("a name that is so long that it does not fit on one line of the console, and is wrapped") { throw std::runtime_error("no device"); }
SCENARIO("a vector grows") { GIVEN("an empty one") { THEN("it has room") { FAIL("no room"); } } }
TEST_CASE("known", "[!mayfail]") { CHECK(1 == 2); }
TEST_CASE("must fail", "[!shouldfail]") { CHECK(1 == 3); }
TEST_CASE("warns") { WARN("slow"); }
#ifdef SKIP
TEST_CASE("skipped") { SKIP("no GPU"); }
#endif
TEST_CASE("dies", "[.]") { std::raise(SIGSEGV); }
TEST_CASE("mended", "[.][!shouldfail]") { CHECK(1 == 1); }
