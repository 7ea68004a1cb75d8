import pytest

from documents import changed, epub, read
from fetchward_policy import FetchError, Reason
from fetchward_worker.extract.documents import archive
from fetchward_worker.extract.documents.archive import DAMAGED

BOOK = epub(
    "<h1>Ebb</h1><p>Low water</p>", '<h1>Flood</h1><p><a href="part 0.xhtml">Back</a> <a href="https://b.test/">out</a>'
)


def test_chapters_come_in_reading_order_with_the_books_properties():
    found = read("epub", BOOK)
    assert found.text == "# Ebb\n\nLow water\n\n# Flood\n\nBack [out](https://b.test/)"
    assert found.anchors == {"ebb": 0, "flood": 18}
    assert (found.mode, found.title, found.author, found.published) == ("plain", "Tides", "A, B", "2024-01-31")
    assert read("epub", BOOK, links=False).text.endswith("Back out")


def test_hidden_text_is_left_out():
    chapter = '<p hidden="">unseen</p><p class="quiet">unseen</p><div hidden=""/><p>Low water</p>'
    assert read("epub", epub(chapter, css=".quiet { display: none }")).text == "Low water"


def test_a_shared_stylesheet_counts_once_against_the_limit(monkeypatch):
    monkeypatch.setattr(archive, "MAX_UNPACKED", 20_000)
    assert read("epub", epub(*["<p>Ebb</p>"] * 10, css=" " * 5000)).text.count("Ebb") == 10


def test_a_missing_chapter_is_noticed():
    assert read("epub", changed(BOOK, "book/part 1.xhtml", lambda _: None)).text == f"{DAMAGED}\n\n# Ebb\n\nLow water"


def test_a_locked_book_says_so_and_a_locked_font_does_not_matter():
    def locking(part):
        return changed(BOOK, "META-INF/encryption.xml", lambda _: f'<e><CipherReference URI="{part}"/></e>')

    assert read("epub", locking("book/a.otf")).text.startswith("# Ebb")
    with pytest.raises(FetchError) as caught:
        read("epub", locking("book/part%200.xhtml"))
    assert caught.value.reason is Reason.DOCUMENT_LOCKED
