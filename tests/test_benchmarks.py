import pytest

from benchmarks.__main__ import renewed

PAGE = "Text\n<!-- benchmarks a 2 -->\n| old |\n<!-- end -->\n<!-- benchmarks ab 1 -->\nkept\n<!-- end -->\n"


def test_only_the_marked_table_is_renewed():
    output = "Seed 1.\n\n| new \\1 |\n| --- |\n"
    page = renewed(PAGE, "a", output)
    assert page == PAGE.replace("| old |", "\n| new \\1 |\n| --- |\n")
    assert renewed(page, "a", output) == page


def test_a_missing_table_is_an_error():
    with pytest.raises(IndexError):
        renewed(PAGE, "a", "Seed 1.\n")
