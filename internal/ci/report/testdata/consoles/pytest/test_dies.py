import ctypes
import os
import time


def test_first():
    pass


def die():
    if os.environ.get("HANG"):
        time.sleep(60)
    ctypes.string_at(0)


class TestDevice:
    def test_dies(self):
        die()


def test_last():
    pass
