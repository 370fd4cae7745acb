#include <gtest/gtest.h>
#include <csignal>
#include <stdexcept>
int total() { return 12; }
TEST(Bins, adds) { RecordProperty("bins", 4); EXPECT_EQ(total(), 12); }
TEST(Bins, two_checks) { EXPECT_EQ(total(), 13) << "bin 3"; EXPECT_LT(total(), 4); }
TEST(Bins, throws) { throw std::runtime_error("no such table"); }
TEST(Bins, skips) { GTEST_SKIP() << "no card"; }
TEST(Bins, DISABLED_off) {}
TEST(Bins, DISABLED_crashes) { std::raise(SIGSEGV); }
struct Card : testing::Test { static void SetUpTestSuite() { FAIL() << "no device"; } };
TEST_F(Card, copies) {}
struct Sizes : testing::TestWithParam<int> {};
TEST_P(Sizes, fits) { EXPECT_LT(GetParam(), 2); }
INSTANTIATE_TEST_SUITE_P(Small, Sizes, testing::Values(1, 2));
struct Driver : testing::Environment { void TearDown() override { EXPECT_FALSE(getenv("LEAK")) << "a stream is open"; } };
auto* driver = testing::AddGlobalTestEnvironment(new Driver);
