import unittest

from paging import footer, page, page_count

CATALOGUE = [f"item {number}" for number in range(1, 26)]


class PagingTest(unittest.TestCase):
    def test_a_partly_full_page_counts(self):
        self.assertEqual(page_count(25, 10), 3)
        self.assertEqual(page_count(1, 10), 1)

    def test_full_pages_need_no_extra_one(self):
        self.assertEqual(page_count(20, 10), 2)

    def test_an_empty_catalogue_has_no_pages(self):
        self.assertEqual(page_count(0, 10), 0)

    def test_the_first_page(self):
        self.assertEqual(page(CATALOGUE, 1, 3), ["item 1", "item 2", "item 3"])

    def test_the_last_page_is_shown(self):
        self.assertEqual(page(CATALOGUE, 3)[-1], "item 25")

    def test_there_is_nothing_after_the_last_page(self):
        with self.assertRaises(IndexError):
            page(CATALOGUE, 4)

    def test_the_footer(self):
        self.assertEqual(footer(CATALOGUE, 2, 5), "Page 2 of 5")
