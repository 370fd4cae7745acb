<?xml version="1.0" encoding="UTF-8"?>
<Catch2TestRun name="catch2-new" rng-seed="3007061670" xml-format-version="3" catch2-version="3.16.0">
  <TestCase name="adds" filename="catch2.cc" line="13">
    <Warning filename="catch2.cc" line="13">
      error: only a warning
    </Warning>
    <OverallResult success="true" skips="0"/>
  </TestCase>
  <TestCase name="two checks" filename="catch2.cc" line="14">
    <Info filename="catch2.cc" line="17">
      bin 3
    </Info>
    <Expression success="false" type="CHECK" filename="catch2.cc" line="17">
      <Original>
        total() == 13
      </Original>
      <Expanded>
        12 == 13
      </Expanded>
    </Expression>
    <Section name="outer" filename="catch2.cc" line="18">
      <Section name="inner" filename="catch2.cc" line="18">
        <Expression success="false" type="REQUIRE_FALSE" filename="catch2.cc" line="18">
          <Original>
            !(total() > 4)
          </Original>
          <Expanded>
            !(12 > 4)
          </Expanded>
        </Expression>
        <OverallResults successes="0" failures="1" expectedFailures="0" skipped="false"/>
      </Section>
      <OverallResults successes="0" failures="1" expectedFailures="0" skipped="false"/>
    </Section>
    <Info filename="catch2.cc" line="17">
      bin 3
    </Info>
    <Expression success="false" type="CHECK" filename="catch2.cc" line="17">
      <Original>
        total() == 13
      </Original>
      <Expanded>
        12 == 13
      </Expanded>
    </Expression>
    <Section name="outer" filename="catch2.cc" line="18">
      <OverallResults successes="0" failures="0" expectedFailures="0" skipped="false"/>
    </Section>
    <OverallResult success="false" skips="0">
      <StdErr>
CUDA error: out of memory
CUDA error: out of memory
      </StdErr>
    </OverallResult>
  </TestCase>
  <TestCase name="throws" filename="catch2.cc" line="20">
    <Exception filename="catch2.cc" line="20">
      no such table
    </Exception>
    <OverallResult success="false" skips="0"/>
  </TestCase>
  <TestCase name="throws in a check" filename="catch2.cc" line="21">
    <Expression success="false" type="CHECK" filename="catch2.cc" line="21">
      <Original>
        std::stoi("x") == 1
      </Original>
      <Expanded>
        std::stoi("x") == 1
      </Expanded>
      <Exception filename="catch2.cc" line="21">
        stoi
      </Exception>
    </Expression>
    <OverallResult success="false" skips="0"/>
  </TestCase>
  <TestCase name="gives up" filename="catch2.cc" line="22">
    <Failure filename="catch2.cc" line="22">
      not written yet
    </Failure>
    <OverallResult success="false" skips="0"/>
  </TestCase>
  <TestCase name="may fail" tags="[!mayfail]" filename="catch2.cc" line="23">
    <Expression success="false" type="CHECK" filename="catch2.cc" line="23">
      <Original>
        total() == 14
      </Original>
      <Expanded>
        12 == 14
      </Expanded>
    </Expression>
    <OverallResult success="true" skips="0"/>
  </TestCase>
  <TestCase name="should fail" tags="[!shouldfail]" filename="catch2.cc" line="24">
    <Expression success="false" type="CHECK" filename="catch2.cc" line="24">
      <Original>
        total() == 15
      </Original>
      <Expanded>
        12 == 15
      </Expanded>
    </Expression>
    <OverallResult success="true" skips="0"/>
  </TestCase>
  <TestCase name="should have failed" tags="[!shouldfail]" filename="catch2.cc" line="25">
    <OverallResult success="false" skips="0"/>
  </TestCase>
  <TestCase name="skips" filename="catch2.cc" line="26">
    <Skip filename="catch2.cc" line="26">
      no card
    </Skip>
    <OverallResult success="true" skips="1"/>
  </TestCase>
  <OverallResults successes="2" failures="6" expectedFailures="2" skips="1"/>
  <OverallResultsCases successes="1" failures="5" expectedFailures="2" skips="1"/>
</Catch2TestRun>
