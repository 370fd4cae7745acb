<?xml version="1.0" encoding="UTF-8"?>
<Catch name="catch2-old" filters="adds,crashes">
  <Group name="catch2-old">
    <TestCase name="adds" filename="catch2.cc" line="13">
      <Warning>
        error: only a warning
      </Warning>
      <OverallResult success="true"/>
    </TestCase>
    <TestCase name="crashes" tags="[!hide][.]" filename="catch2.cc" line="27">
      <Section name="deep" filename="catch2.cc" line="27">
        <FatalErrorCondition filename="catch2.cc" line="27">
          SIGSEGV - Segmentation violation signal
        </FatalErrorCondition>
        <OverallResults successes="0" failures="1" expectedFailures="0"/>
      </Section>
      <OverallResult success="false"/>
    </TestCase>
    <OverallResults successes="1" failures="1" expectedFailures="0"/>
    <OverallResultsCases successes="1" failures="1" expectedFailures="0"/>
  </Group>
  <OverallResults successes="1" failures="1" expectedFailures="0"/>
  <OverallResultsCases successes="1" failures="1" expectedFailures="0"/>
</Catch>