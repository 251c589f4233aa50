"""Split a shop's catalogue into numbered pages."""


def page_count(total, per_page):
    """How many pages are needed to show `total` items."""
    return total // per_page


def page(items, number, per_page=10):
    """The items on one page. Pages are numbered from 1."""
    if not 1 <= number <= page_count(len(items), per_page):
        raise IndexError(f"there is no page {number}")
    start = (number - 1) * per_page
    return items[start : start + per_page]


def footer(items, number, per_page=10):
    """The line under the list, such as "Page 2 of 3"."""
    return f"Page {number} of {page_count(len(items), per_page)}"
