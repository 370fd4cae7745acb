<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="./doctest-old" errors="1" failures="10" tests="10" time="0.020553" timestamp="2026-12-31T21:10:44Z" doctest_version="2.4.9">
    <testcase classname="doctest.cc" name="adds" time="0.000224" status="run">
      <failure message="12 == 1" type="WARN">
doctest.cc:9:
WARN( total() == 1 ) is NOT correct!
  values: WARN( 12 == 1 )

      </failure>
    </testcase>
    <testcase classname="doctest.cc" name="two checks/first" time="0" status="run">
      <failure message="12 == 2" type="WARN">
doctest.cc:12:
WARN( total() == 2 ) is NOT correct!
  values: WARN( 12 == 2 )

      </failure>
      <failure message="12 == 13" type="CHECK">
doctest.cc:13:
CHECK( total() == 13 ) is NOT correct!
  values: CHECK( 12 == 13 )
  logged: bin 3

      </failure>
    </testcase>
    <testcase classname="doctest.cc" name="two checks/second" time="0.000128" status="run">
      <failure message="12 == 2" type="WARN">
doctest.cc:12:
WARN( total() == 2 ) is NOT correct!
  values: WARN( 12 == 2 )

      </failure>
      <failure message="12 >  4" type="REQUIRE_FALSE">
doctest.cc:14:
REQUIRE_FALSE( total() > 4 ) is NOT correct!
  values: REQUIRE_FALSE( 12 >  4 )

      </failure>
    </testcase>
    <testcase classname="doctest.cc" name="throws" time="0" status="run">
      <error message="exception">
        no such table
      </error>
    </testcase>
    <testcase classname="doctest.cc" name="throws in a check" time="0" status="run">
      <failure type="CHECK">
doctest.cc:18:
CHECK( std::stoi("x") == 1 ) THREW exception: "stoi"

      </failure>
      <failure type="CHECK_THROWS_AS">
doctest.cc:18:
CHECK_THROWS_AS( total(), std::range_error ) did NOT throw at all!

      </failure>
    </testcase>
    <testcase classname="doctest.cc" name="gives up" time="0" status="run"/>
    <testcase classname="doctest.cc" name="may fail" time="0" status="run">
      <failure message="12 == 14" type="CHECK">
doctest.cc:20:
CHECK( total() == 14 ) is NOT correct!
  values: CHECK( 12 == 14 )

      </failure>
    </testcase>
    <testcase classname="doctest.cc" name="should fail" time="0" status="run">
      <failure message="12 == 15" type="CHECK">
doctest.cc:21:
CHECK( total() == 15 ) is NOT correct!
  values: CHECK( 12 == 15 )

      </failure>
    </testcase>
    <testcase classname="doctest.cc" name="should have failed" time="0" status="run"/>
    <testcase classname="doctest.cc" name="fails once" time="0" status="run">
      <failure message="12 == 17" type="CHECK">
doctest.cc:23:
CHECK( total() == 17 ) is NOT correct!
  values: CHECK( 12 == 17 )

      </failure>
    </testcase>
    <testcase classname="doctest.cc" name="too slow" time="0.020201" status="run"/>
  </testsuite>
</testsuites>
