import ctypes
import unittest


class Device(unittest.TestCase):
    def test_a(self):
        pass

    def test_dies(self):
        ctypes.string_at(0)
