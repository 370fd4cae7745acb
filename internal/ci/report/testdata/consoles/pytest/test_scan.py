import os
import sys

import pytest


@pytest.fixture
def device():
    raise RuntimeError("no device context")


@pytest.fixture
def pool():
    yield
    raise OSError("pool still in use")


def test_copies():
    print("error: harmless")


def test_total():
    print("error: link reset", file=sys.stderr)
    total = 41
    assert total == 42


class TestBins:
    @pytest.mark.parametrize("key", ["a", "b - c.d"])
    def test_key(self, key):
        assert {"a": 1}[key]


def test_setup(device):
    pass


def test_teardown(pool):
    pass


def test_both(pool):
    pytest.fail("wrong size")


@pytest.mark.skip(reason="no GPU")
def test_skipped():
    pass


@pytest.mark.xfail
def test_known():
    assert 1 == 2


@pytest.mark.xfail(strict=True, reason="rounding")
def test_strict():
    pass


@pytest.mark.flaky(reruns=1)
def test_flaky():
    tried, os.environ["TRIED"] = "TRIED" in os.environ, "1"
    assert tried, "first try"
