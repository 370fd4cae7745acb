<?xml version="1.0" encoding="UTF-8"?>
<Catch2TestRun name="catch2-new" rng-seed="4017178863" xml-format-version="3" catch2-version="3.16.0" filters="&quot;adds&quot;,&quot;exits&quot;">
  <TestCase name="adds" filename="catch2.cc" line="13">
    <Warning filename="catch2.cc" line="13">
      error: only a warning
    </Warning>
    <OverallResult success="true" skips="0"/>
  </TestCase>
  <TestCase name="exits" tags="[.]" filename="catch2.cc" line="28">
    <Expression success="false" type="CHECK" filename="catch2.cc" line="28">
      <Original>
        total() == 16
      </Original>
      <Expanded>
        12 == 16
      </Expanded>
    </Expression>