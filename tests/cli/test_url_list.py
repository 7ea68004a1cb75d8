"""Lists of URLs as people save them."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fetchward_worker.cli.url_list import read_urls

A, B = "https://a.test/x", "https://b.test/y?q=1#top"


def read(text, codec="utf-8"):
    warnings = []
    return read_urls(text.encode(codec), warnings.append), warnings


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_encodings(codec):
    assert read(f"{A}\tCafé\r\n{B}\tThé\r\n", codec) == ([A, B], [])


@pytest.mark.parametrize(
    "text",
    [
        f"# mine\r\r {A} \r\t{B}",
        f"{A} # the timetable, in full\n{B}   Fares",
        f"{A}\tFerries, boats\n{B}",
        f'{A}\t"Ferries\n{B}\tFares',
        f"URL\n{A}\n{B}",
        f'"{A}"\n<{B}>',
        f"- [Ferries](https://a.test/x)\n2. Fares: {B}",
        f"{A},Ferries\n{B},fares",
        f"{A}, the ferries, in full\n{B}, fares",
        f"{A};Ferries, boats\n{B};Fares",
        f"Node.js,{A}\nFares,{B}",
        f"url,status\n{A},200\n,\n{B},404",
        f'My links\n\nicon;Page URL;note\nhttps://c.test/;{A};"two\nlines"\nhttps://c.test/;{B};',
    ],
)
def test_forms_that_read_like_a_clean_list(text):
    assert read(text) == ([A, B], [])


@pytest.mark.parametrize(
    "urls",
    [
        ["https://a.test/@1.5,2.5,9z", "https://a.test/Paris,_Texas", "https://a.test/x;id=1", A],
        ["a.test", "www.b.test/y", "not a URL", "ftp://a.test"],
        ["htp:/typo", A],
        [],
    ],
)
def test_a_clean_list_is_left_as_it_is(urls):
    assert read("\n".join(urls)) == (urls, [])


def test_bare_hosts_in_a_table():
    assert read("1,a.test\n2,b.test") == read("a.test,7\nb.test,8\n".replace(",", "\t")) == (["a.test", "b.test"], [])
    assert read("a.test Ferries\nhttps://b.test/ Fares") == (["a.test", "https://b.test/"], [])


@pytest.mark.parametrize(
    ("text", "urls"),
    [
        (f"{A} y.pdf", [f"{A} y.pdf"]),
        (f"{A},200\n{B},404", [f"{A},200", f"{B},404"]),
        (f"{A},Ferries\n{B}", [f"{A},Ferries", B]),
        (f"{A}, D.C.", [A]),
        (f"#1 pick\t{A}\nFares\t{B}", [B]),
        (f"Ferries,{A},y\nFares,{B},z", [A, B]),
    ],
)
def test_a_line_with_two_readings_is_named(text, urls):
    found, [warning] = read(text)
    assert found == urls
    assert warning.startswith("line 1")


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (f"url,title\n{A},Ferries\n{B},2,Fares".encode(), "line 3 has more columns"),
        (f"{A}\n{A}é".encode("cp1252"), "line 2 is not UTF-8"),
        (b"PK\x03\x04\x14\0\0\0", "not text"),
    ],
)
def test_what_cannot_be_read_is_refused(data, problem):
    with pytest.raises(ValueError, match=problem):
        read_urls(data, print)


ROWS = st.lists(
    st.tuples(st.text('ab ,;"\n', max_size=6), st.text("ab,;", max_size=6).map(A.__add__)), min_size=1, max_size=4
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(ROWS, st.sampled_from(",;\t"), st.sampled_from([1, -1]))
def test_a_spreadsheets_export_gives_its_urls(rows, delimiter, order):
    saved = io.StringIO()
    csv.writer(saved, delimiter=delimiter).writerows(row[::order] for row in [("title", "url"), *rows])
    assert read(saved.getvalue()) == ([url for _, url in rows], [])
