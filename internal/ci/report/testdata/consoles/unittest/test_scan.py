import unittest


class Device(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        raise RuntimeError("no device context")

    def test_copy(self):
        pass


class Scan(unittest.TestCase):
    def test_copies(self):
        """Copies its input."""

    def test_prints(self):
        print("error: harmless", flush=True)

    def test_total(self):
        """Adds all."""
        self.assertEqual(41, 8)

    def test_key(self):
        {}["bins"]

    def test_sizes(self):
        for n in range(3):
            with self.subTest(n=n):
                self.assertLess(n, 1)

    @unittest.skip("no GPU")
    def test_skipped(self):
        pass

    @unittest.expectedFailure
    def test_known(self):
        self.fail()

    @unittest.expectedFailure
    def test_mended(self):
        pass
