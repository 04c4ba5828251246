import unittest

from cart import total


class TotalTest(unittest.TestCase):
    def test_empty_cart_is_free(self):
        self.assertEqual(total([]), 0)

    def test_quantity_counts(self):
        self.assertEqual(total([(250, 2), (100, 1)]), 600)
