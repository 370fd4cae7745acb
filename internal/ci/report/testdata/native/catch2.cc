#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
#define SKIP(why)
#endif
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <stdexcept>
int total() { return 12; }
TEST_CASE("adds") { WARN("error: only a warning"); CHECK(total() == 12); CHECK_NOFAIL(total() == 2); }
TEST_CASE("two checks") {
  std::cerr << "CUDA error: out of memory\n";
  CHECK_NOFAIL(total() == 2);
  { INFO("bin 3"); CHECK(total() == 13); }
  SECTION("outer") { SECTION("inner") { REQUIRE_FALSE(total() > 4); } }
}
TEST_CASE("throws") { throw std::runtime_error("no such table"); }
TEST_CASE("throws in a check") { CHECK(std::stoi("x") == 1); }
TEST_CASE("gives up") { FAIL("not written yet"); }
TEST_CASE("may fail", "[!mayfail]") { CHECK(total() == 14); }
TEST_CASE("should fail", "[!shouldfail]") { CHECK(total() == 15); }
TEST_CASE("should have failed", "[!shouldfail]") { CHECK(total() == 12); }
TEST_CASE("skips") { SKIP("no card"); }
TEST_CASE("crashes", "[.]") { SECTION("deep") { std::raise(SIGSEGV); } }
TEST_CASE("exits", "[.]") { CHECK(total() == 16); std::_Exit(0); }
