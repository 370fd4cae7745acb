<?xml version="1.0" encoding="UTF-8"?>
<doctest binary="./doctest-old" version="2.4.9">
  <Options order_by="file" rand_seed="0" first="0" last="4294967295" abort_after="0" subcase_filter_levels="2147483647" case_sensitive="false" no_throw="false" no_skip="true"/>
  <TestSuite>
    <TestCase name="adds" filename="doctest.cc" line="9">
      <Expression success="false" type="WARN" filename="doctest.cc" line="9">
        <Original>
          total() == 1
        </Original>
        <Expanded>
          12 == 1
        </Expanded>
      </Expression>
      <Message type="WARNING" filename="doctest.cc" line="9">
        <Text>
          error: only a message
        </Text>
      </Message>
      <OverallResultsAsserts successes="1" failures="0" test_case_success="true"/>
    </TestCase>
  </TestSuite>
  <TestSuite name="bins">
    <TestCase name="two checks" filename="doctest.cc" line="11" skipped="true"/>
  </TestSuite>
  <TestSuite>
    <TestCase name="throws" filename="doctest.cc" line="17" skipped="true"/>
    <TestCase name="throws in a check" filename="doctest.cc" line="18" skipped="true"/>
    <TestCase name="gives up" filename="doctest.cc" line="19" skipped="true"/>
    <TestCase name="may fail" filename="doctest.cc" line="20" may_fail="true" skipped="true"/>
    <TestCase name="should fail" filename="doctest.cc" line="21" should_fail="true" skipped="true"/>
    <TestCase name="should have failed" filename="doctest.cc" line="22" should_fail="true" skipped="true"/>
    <TestCase name="fails once" filename="doctest.cc" line="23" skipped="true"/>
    <TestCase name="too slow" filename="doctest.cc" line="24" timeout="0.001" skipped="true"/>
    <TestCase name="skips" filename="doctest.cc" line="25" skipped="true"/>
    <TestCase name="crashes" filename="doctest.cc" line="26">
      <SubCase name="deep" filename="doctest.cc" line="26">
        <Exception crash="true">
          SIGSEGV - Segmentation violation signal
        </Exception>
      </SubCase>
      <OverallResultsAsserts successes="0" failures="0" test_case_success="false"/>
    </TestCase>
  </TestSuite>
  <OverallResultsAsserts successes="1" failures="0"/>
  <OverallResultsTestCases successes="1" failures="1" skipped="11"/>
</doctest>
