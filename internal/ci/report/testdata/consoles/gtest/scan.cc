#include <gtest/gtest.h>
#include <csignal>
#include <unistd.h>
TEST(Scan, copies) { puts("error: harmless"); }
TEST(Scan, sums) { puts("seed 7"); EXPECT_EQ(41, 8) << "of three"; EXPECT_TRUE(false) << "wrong size"; }
TEST(Scan, flaky) { if (unlink("tried") != 0) { fclose(fopen("tried", "w")); FAIL() << "first try"; } }
struct Device : testing::Test { static void SetUpTestSuite() { FAIL() << "no device context"; } };
TEST_F(Device, copies) {}
TEST(Dies, segfault) { std::raise(SIGSEGV); }
TEST(Dies, hangs) { sleep(60); }
