#include <cppunit/XmlOutputter.h>
#include <cppunit/extensions/HelperMacros.h>
#include <cppunit/ui/text/TestRunner.h>
#include <fstream>
#include <stdexcept>
struct Bins : CppUnit::TestFixture {
  CPPUNIT_TEST_SUITE(Bins);
  CPPUNIT_TEST(adds); CPPUNIT_TEST(compares); CPPUNIT_TEST(throws); CPPUNIT_TEST(twice); CPPUNIT_TEST_FAIL(shouldFail);
  CPPUNIT_TEST_SUITE_END();
public:
  bool broken = false;
  void adds() {}
  void compares() { CPPUNIT_ASSERT_EQUAL(13, 12); }
  void throws() { throw std::runtime_error("no such table"); }
  void twice() { broken = true; CPPUNIT_ASSERT_MESSAGE("bin 3", !broken); }
  void shouldFail() { CPPUNIT_FAIL("known"); }
  void tearDown() override { if (broken) throw std::logic_error("still open"); }
};
int main() {
  CppUnit::TextUi::TestRunner runner;
  runner.addTest(Bins::suite());
  bool ok = runner.run();
  std::ofstream file("cppunit.xml");
  CppUnit::XmlOutputter(&runner.result(), file).write();
  return !ok;
}
