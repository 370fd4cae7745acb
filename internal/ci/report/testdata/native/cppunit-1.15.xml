<?xml version="1.0" encoding='ISO-8859-1' standalone='yes' ?>
<TestRun>
  <FailedTests>
    <FailedTest id="2">
      <Name>Bins::compares</Name>
      <FailureType>Assertion</FailureType>
      <Location>
        <File>cppunit.cc</File>
        <Line>13</Line>
      </Location>
      <Message>equality assertion failed
- Expected: 13
- Actual  : 12
</Message>
    </FailedTest>
    <FailedTest id="3">
      <Name>Bins::throws</Name>
      <FailureType>Error</FailureType>
      <Message>uncaught exception of type std::exception (or derived).
- no such table
</Message>
    </FailedTest>
    <FailedTest id="4">
      <Name>Bins::twice</Name>
      <FailureType>Assertion</FailureType>
      <Location>
        <File>cppunit.cc</File>
        <Line>15</Line>
      </Location>
      <Message>assertion failed
- Expression: !broken
- bin 3
</Message>
    </FailedTest>
  </FailedTests>
  <SuccessfulTests>
    <Test id="1">
      <Name>Bins::adds</Name>
    </Test>
    <Test id="5">
      <Name>Bins::shouldFail</Name>
    </Test>
  </SuccessfulTests>
  <Statistics>
    <Tests>5</Tests>
    <FailuresTotal>4</FailuresTotal>
    <Errors>2</Errors>
    <Failures>2</Failures>
  </Statistics>
</TestRun>
