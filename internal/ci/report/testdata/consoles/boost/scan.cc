#define BOOST_TEST_MODULE demo
#include <boost/test/unit_test.hpp>
#include <csignal>
namespace ut = boost::unit_test;
struct Device { Device() { throw std::runtime_error("no device context"); } };
BOOST_AUTO_TEST_SUITE(scan)
BOOST_AUTO_TEST_CASE(copies) { BOOST_WARN(1 == 2); BOOST_TEST(1 == 1); }
BOOST_AUTO_TEST_CASE(prefix_sum) { int got = 41; BOOST_TEST_INFO("of three"); BOOST_TEST(got == 8); BOOST_REQUIRE_EQUAL(got, 9); }
BOOST_AUTO_TEST_CASE(throws) { throw std::runtime_error("bad size"); }
BOOST_AUTO_TEST_CASE(known, *ut::expected_failures(1)) { BOOST_TEST(1 == 2); }
BOOST_AUTO_TEST_CASE(skipped, *ut::depends_on("scan/throws")) {}
BOOST_FIXTURE_TEST_CASE(with_fixture, Device) {}
BOOST_AUTO_TEST_CASE(dies, *ut::disabled()) { std::raise(SIGSEGV); }
BOOST_AUTO_TEST_CASE(killed, *ut::disabled()) { std::raise(SIGKILL); }
BOOST_AUTO_TEST_SUITE_END()
BOOST_AUTO_TEST_SUITE(device, *ut::fixture<Device>())
BOOST_AUTO_TEST_CASE(copies) {}
BOOST_AUTO_TEST_SUITE_END()
