#include <cppunit/BriefTestProgressListener.h>
#include <cppunit/CompilerOutputter.h>
#include <cppunit/TestResult.h>
#include <cppunit/extensions/HelperMacros.h>
#include <cppunit/ui/text/TestRunner.h>
#include <csignal>
std::string mode;
struct Scan : CppUnit::TestFixture {
  CPPUNIT_TEST_SUITE(Scan);
  CPPUNIT_TEST(copies); CPPUNIT_TEST(prefixSum); CPPUNIT_TEST(throws);
  CPPUNIT_TEST_SUITE_END();
  void copies() {}
  void prefixSum() { if (mode == "dies") std::raise(SIGSEGV); if (mode != "passes") CPPUNIT_ASSERT_EQUAL(8, 41); }
  void throws() { if (mode != "passes") throw std::runtime_error("no device"); }
};
int main(int, char** argv) {
  mode = argv[1];
  CppUnit::TextUi::TestRunner runner;
  CppUnit::BriefTestProgressListener names;
  bool named = mode == "compiler" || mode == "dies";
  if (named) runner.eventManager().addListener(&names);
  if (named) runner.setOutputter(new CppUnit::CompilerOutputter(&runner.result(), std::cout));
  runner.addTest(Scan::suite());
  return !runner.run("", false, true, !named);
}
