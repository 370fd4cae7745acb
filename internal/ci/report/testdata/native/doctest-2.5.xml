<?xml version="1.0" encoding="UTF-8"?>
<doctest binary="./doctest-new" version="2.5.2">
  <Options order_by="file" rand_seed="0" first="0" last="4294967295" abort_after="0" subcase_filter_levels="2147483647" case_sensitive="false" no_throw="false" no_skip="false"/>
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
    <TestCase name="two checks" filename="doctest.cc" line="11">
      <Expression success="false" type="WARN" filename="doctest.cc" line="12">
        <Original>
          total() == 2
        </Original>
        <Expanded>
          12 == 2
        </Expanded>
      </Expression>
      <SubCase name="first" filename="doctest.cc" line="13">
        <Expression success="false" type="CHECK" filename="doctest.cc" line="13">
          <Original>
            total() == 13
          </Original>
          <Expanded>
            12 == 13
          </Expanded>
          <Info>
            bin 3
          </Info>
        </Expression>
      </SubCase>
      <Expression success="false" type="WARN" filename="doctest.cc" line="12">
        <Original>
          total() == 2
        </Original>
        <Expanded>
          12 == 2
        </Expanded>
      </Expression>
      <SubCase name="second" filename="doctest.cc" line="14">
        <Expression success="false" type="REQUIRE_FALSE" filename="doctest.cc" line="14">
          <Original>
            total() > 4
          </Original>
          <Expanded>
            12 >  4
          </Expanded>
        </Expression>
      </SubCase>
      <OverallResultsAsserts successes="0" failures="2" test_case_success="false"/>
    </TestCase>
  </TestSuite>
  <TestSuite>
    <TestCase name="throws" filename="doctest.cc" line="17">
      <Exception crash="false">
        no such table
      </Exception>
      <OverallResultsAsserts successes="0" failures="0" test_case_success="false"/>
    </TestCase>
    <TestCase name="throws in a check" filename="doctest.cc" line="18">
      <Expression success="false" type="CHECK" filename="doctest.cc" line="18">
        <Original>
          std::stoi("x") == 1
        </Original>
        <Exception>
          "stoi"
        </Exception>
      </Expression>
      <Expression success="false" type="CHECK_THROWS_AS" filename="doctest.cc" line="18">
        <Original>
          total()
        </Original>
        <ExpectedException>
          std::range_error
        </ExpectedException>
      </Expression>
      <OverallResultsAsserts successes="0" failures="2" test_case_success="false"/>
    </TestCase>
    <TestCase name="gives up" filename="doctest.cc" line="19">
      <Message type="FATAL ERROR" filename="doctest.cc" line="19">
        <Text>
          not written yet
        </Text>
      </Message>
      <OverallResultsAsserts successes="0" failures="1" test_case_success="false"/>
    </TestCase>
    <TestCase name="may fail" filename="doctest.cc" line="20" may_fail="true">
      <Expression success="false" type="CHECK" filename="doctest.cc" line="20">
        <Original>
          total() == 14
        </Original>
        <Expanded>
          12 == 14
        </Expanded>
      </Expression>
      <OverallResultsAsserts successes="0" failures="1" test_case_success="true"/>
    </TestCase>
    <TestCase name="should fail" filename="doctest.cc" line="21" should_fail="true">
      <Expression success="false" type="CHECK" filename="doctest.cc" line="21">
        <Original>
          total() == 15
        </Original>
        <Expanded>
          12 == 15
        </Expanded>
      </Expression>
      <OverallResultsAsserts successes="0" failures="1" test_case_success="true"/>
    </TestCase>
    <TestCase name="should have failed" filename="doctest.cc" line="22" should_fail="true">
      <OverallResultsAsserts successes="1" failures="0" test_case_success="false"/>
    </TestCase>
    <TestCase name="fails once" filename="doctest.cc" line="23">
      <Expression success="false" type="CHECK" filename="doctest.cc" line="23">
        <Original>
          total() == 17
        </Original>
        <Expanded>
          12 == 17
        </Expanded>
      </Expression>
      <OverallResultsAsserts successes="0" failures="1" test_case_success="true" expected_failures="1"/>
    </TestCase>
    <TestCase name="too slow" filename="doctest.cc" line="24" timeout="0.001">
      <OverallResultsAsserts successes="0" failures="0" test_case_success="false"/>
    </TestCase>
    <TestCase name="skips" filename="doctest.cc" line="25" skipped="true"/>
    <TestCase name="crashes" filename="doctest.cc" line="26" skipped="true"/>
    <TestCase name="exits" filename="doctest.cc" line="27" skipped="true"/>
  </TestSuite>
  <OverallResultsAsserts successes="2" failures="8"/>
  <OverallResultsTestCases successes="4" failures="6" skipped="3"/>
</doctest>
