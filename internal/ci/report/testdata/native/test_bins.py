import pytest

tries = {"second": 0, "never": 0}


@pytest.fixture
def table():
    yield
    raise OSError("still open")


def test_adds():
    pass


@pytest.mark.flaky(reruns=2)
def test_second_try():
    tries["second"] += 1
    assert tries["second"] == 2


@pytest.mark.flaky(reruns=2)
def test_never():
    assert 12 == 13


@pytest.mark.xfail
def test_known():
    assert 12 == 14


def test_twice(table):
    assert 12 == 15
