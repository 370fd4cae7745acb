<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="1" failures="2" skipped="1" tests="6" time="2.146" timestamp="2026-12-31T21:12:07.488518+00:00" hostname="host"><testcase classname="test_bins" name="test_adds" time="0.006" /><testcase classname="test_bins" name="test_never" time="0.001" /><testcase classname="test_bins" name="test_second_try" time="0.004" /><testcase classname="test_bins" name="test_never" time="0.002" /><testcase classname="test_bins" name="test_never" time="0.004"><failure message="assert 12 == 13">@pytest.mark.flaky(reruns=2)
    def test_never():
&gt;       assert 12 == 13
E       assert 12 == 13

test_bins.py:24: AssertionError</failure></testcase><testcase classname="test_bins" name="test_known" time="0.001"><skipped type="pytest.xfail" message="" /></testcase><testcase classname="test_bins" name="test_second_try" time="0.001" /><testcase classname="test_bins" name="test_twice" time="0.001"><failure message="assert 12 == 15">table = None

    def test_twice(table):
&gt;       assert 12 == 15
E       assert 12 == 15

test_bins.py:33: AssertionError</failure></testcase><testcase classname="test_bins" name="test_twice" time="0.000"><error message="failed on teardown with &quot;OSError: still open&quot;">@pytest.fixture
    def table():
        yield
&gt;       raise OSError("still open")
E       OSError: still open

test_bins.py:9: OSError</error></testcase></testsuite></testsuites>