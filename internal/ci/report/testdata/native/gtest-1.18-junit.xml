<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="9" failures="3" disabled="2" errors="0" time="0." timestamp="2026-12-31T21:10:44.234" name="AllTests">
  <testsuite name="Bins" tests="6" failures="2" disabled="2" skipped="1" errors="0" time="0." timestamp="2026-12-31T21:10:44.234">
    <testcase name="adds" file="gtest.cc" line="5" status="run" result="completed" time="0." timestamp="2026-12-31T21:10:44.234" classname="Bins">
      <properties>
        <property name="bins" value="4"/>
      </properties>
    </testcase>
    <testcase name="two_checks" file="gtest.cc" line="6" status="run" result="completed" time="0." timestamp="2026-12-31T21:10:44.234" classname="Bins">
      <failure message="gtest.cc:6&#x0A;Expected equality of these values:&#x0A;  total()&#x0A;    Which is: 12&#x0A;  13&#x0A;bin 3&#x0A;" type=""><![CDATA[gtest.cc:6
Expected equality of these values:
  total()
    Which is: 12
  13
bin 3
]]></failure>
      <failure message="gtest.cc:6&#x0A;Expected: (total()) &lt; (4), actual: 12 vs 4&#x0A;" type=""><![CDATA[gtest.cc:6
Expected: (total()) < (4), actual: 12 vs 4
]]></failure>
    </testcase>
    <testcase name="throws" file="gtest.cc" line="7" status="run" result="completed" time="0." timestamp="2026-12-31T21:10:44.234" classname="Bins">
      <failure message="unknown file&#x0A;C++ exception with description &quot;no such table&quot; thrown in the test body.&#x0A;" type=""><![CDATA[unknown file
C++ exception with description "no such table" thrown in the test body.
]]></failure>
    </testcase>
    <testcase name="skips" file="gtest.cc" line="8" status="run" result="skipped" time="0." timestamp="2026-12-31T21:10:44.234" classname="Bins">
      <skipped message="gtest.cc:8&#x0A;no card&#x0A;"><![CDATA[gtest.cc:8
no card
]]></skipped>
    </testcase>
    <testcase name="DISABLED_off" file="gtest.cc" line="9" status="notrun" result="suppressed" time="0." timestamp="1970-01-01T00:00:00.000" classname="Bins" />
    <testcase name="DISABLED_crashes" file="gtest.cc" line="10" status="notrun" result="suppressed" time="0." timestamp="1970-01-01T00:00:00.000" classname="Bins" />
  </testsuite>
  <testsuite name="Card" tests="1" failures="0" disabled="0" skipped="1" errors="0" time="0." timestamp="2026-12-31T21:10:44.234">
    <testcase name="copies" file="gtest.cc" line="12" status="run" result="skipped" time="0." timestamp="1970-01-01T00:00:00.000" classname="Card">
      <skipped message="gtest.cc:12&#x0A;"><![CDATA[gtest.cc:12
]]></skipped>
    </testcase>
    <testcase name="" status="run" result="completed" classname="" time="0." timestamp="1970-01-01T00:00:00.000">
      <failure message="gtest.cc:11&#x0A;Failed&#x0A;no device&#x0A;" type=""><![CDATA[gtest.cc:11
Failed
no device
]]></failure>
    </testcase>
  </testsuite>
  <testsuite name="Small/Sizes" tests="2" failures="1" disabled="0" skipped="0" errors="0" time="0." timestamp="2026-12-31T21:10:44.234">
    <testcase name="fits/0" value_param="1" file="gtest.cc" line="14" status="run" result="completed" time="0." timestamp="2026-12-31T21:10:44.234" classname="Small/Sizes" />
    <testcase name="fits/1" value_param="2" file="gtest.cc" line="14" status="run" result="completed" time="0." timestamp="2026-12-31T21:10:44.234" classname="Small/Sizes">
      <failure message="gtest.cc:14&#x0A;Expected: (GetParam()) &lt; (2), actual: 2 vs 2&#x0A;" type=""><![CDATA[gtest.cc:14
Expected: (GetParam()) < (2), actual: 2 vs 2
]]></failure>
    </testcase>
  </testsuite>
</testsuites>
