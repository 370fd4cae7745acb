<?xml version="1.0" encoding="UTF-8"?>
<testsuite tests="4" skipped="4" errors="2" failures="0" id="0" name="demo" time="0.000729">
<testcase assertions="1" name="adds" time="0.000153">
<system-out><![CDATA[WARNING:
- file   : boost.cc
- line   : 9
- message: condition total() == 1 is not satisfied

MESSAGE:
- file   : boost.cc
- line   : 9
- message: error: only a message

INFO:
- file   : boost.cc
- line   : 9
- message: check total() == 12 has passed

]]></system-out>
</testcase>
<testcase assertions="2" classname="bins" name="two_checks" time="0.000178">
<failure message="failure" type="assertion error"><![CDATA[
ASSERTION FAILURE:
- file   : boost.cc
- line   : 11
- message: check total() == 13 has failed [12 != 13]
- context:
  - 'bin 3'


]]></failure><failure message="failure" type="fatal error"><![CDATA[
ASSERTION FAILURE:
- file   : boost.cc
- line   : 11
- message: critical check total() < 4 has failed

]]></failure><system-err><![CDATA[Failures detected in:
- test case: bins/two_checks
- file: boost.cc
- line: 11
]]></system-err>
</testcase>
<testcase assertions="1" classname="bins" name="throws" time="0.000108">
<error message="unexpected exception" type="uncaught exception"><![CDATA[
UNCAUGHT EXCEPTION:
- file: unknown location
- line: 0


EXCEPTION STACK TRACE: --------------
std::runtime_error: no such table
-------------------------------------

Last checkpoint:
- message: ""throws" test entry"
- file: boost.cc
- line: 12
]]></error><system-err><![CDATA[Failures detected in:
- test case: bins/throws
- file: boost.cc
- line: 12
]]></system-err>
</testcase>
<testcase assertions="1" classname="bins" name="fails_once" time="6.7e-05">
<failure message="failure" type="assertion error"><![CDATA[
ASSERTION FAILURE:
- file   : boost.cc
- line   : 13
- message: check total() == 14 has failed [12 != 14]

]]></failure></testcase>
<testcase assertions="0" classname="bins" name="depends" time="0">
<skipped/>
<system-out><![CDATA[Test case disabled because of the following chain of decision:
- disabled test unit: 'bins/depends'
- reason: 'dependency test case "bins/throws" has failed']]></system-out>
</testcase>
<testcase assertions="0" classname="bins" name="off" time="0">
<skipped/>
<system-out><![CDATA[Test case disabled because of the following chain of decision:
- disabled test unit: 'bins/off'
- reason: 'disabled']]></system-out>
</testcase>
<testcase assertions="2" name="card-setup-teardown" time="0">
<error message="unexpected exception" type="uncaught exception"><![CDATA[
UNCAUGHT EXCEPTION:
- file: unknown location
- line: 0


EXCEPTION STACK TRACE: --------------
std::runtime_error: no device
-------------------------------------]]></error><error message="unexpected exception" type="system error"><![CDATA[
UNCAUGHT EXCEPTION:
- file: unknown location
- line: 0


EXCEPTION STACK TRACE: --------------
signal: SIGABRT (application abort requested)
-------------------------------------]]></error><system-err><![CDATA[Failures detected in:
- test suite: card
]]></system-err>
</testcase>
<testcase assertions="0" classname="card" name="copies" time="0">
<skipped/>
<system-out><![CDATA[Test case disabled because of the following chain of decision:
- disabled test unit: 'card/copies'
- disabled test unit: 'card'
- reason: '']]></system-out>
</testcase>
<testcase assertions="0" name="crashes" time="0">
<skipped/>
<system-out><![CDATA[Test case disabled because of the following chain of decision:
- disabled test unit: 'crashes'
- reason: 'disabled']]></system-out>
</testcase>
<testcase assertions="0" name="exits" time="0">
<skipped/>
<system-out><![CDATA[Test case disabled because of the following chain of decision:
- disabled test unit: 'exits'
- reason: 'disabled']]></system-out>
</testcase>
</testsuite>