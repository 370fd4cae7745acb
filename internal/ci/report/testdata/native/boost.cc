#define BOOST_TEST_MODULE demo
#include <boost/test/unit_test.hpp>
#include <csignal>
#include <cstdlib>
#include <stdexcept>
namespace utf = boost::unit_test;
int total() { return 12; }
struct Device { Device() { throw std::runtime_error("no device"); } };
BOOST_AUTO_TEST_CASE(adds) { BOOST_WARN(total() == 1); BOOST_TEST_MESSAGE("error: only a message"); BOOST_TEST(total() == 12); }
BOOST_AUTO_TEST_SUITE(bins)
BOOST_AUTO_TEST_CASE(two_checks) { BOOST_TEST_INFO("bin 3"); BOOST_CHECK_EQUAL(total(), 13); BOOST_REQUIRE(total() < 4); }
BOOST_AUTO_TEST_CASE(throws) { throw std::runtime_error("no such table"); }
BOOST_AUTO_TEST_CASE(fails_once, *utf::expected_failures(1)) { BOOST_TEST(total() == 14); }
BOOST_AUTO_TEST_CASE(depends, *utf::depends_on("bins/throws")) {}
BOOST_AUTO_TEST_CASE(off, *utf::disabled()) {}
BOOST_AUTO_TEST_SUITE_END()
BOOST_AUTO_TEST_SUITE(card, *utf::fixture<Device>())
BOOST_AUTO_TEST_CASE(copies) { BOOST_TEST(true); }
BOOST_AUTO_TEST_SUITE_END()
BOOST_AUTO_TEST_CASE(crashes, *utf::disabled()) { std::raise(SIGSEGV); }
BOOST_AUTO_TEST_CASE(exits, *utf::disabled()) { BOOST_TEST(total() == 16); std::_Exit(0); }
