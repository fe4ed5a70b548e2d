"""Bytes become the text that was written, and a user can state how."""

import pytest

from making import evaluate, refusal, said
from slicewise import SlicewiseError, Source, Upload
from slicewise.core.readers.files.decoding import text_of

RUSSIAN = "id:label:prediction\n1:кот:кот\n2:пёс:кот\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("word", ["°C", "€", "«a»", "ÄÖÜ", "é", "# coding: cp1252 ½"])
def test_a_short_text_of_odd_letters_comes_back(word, encoding):
    text = f"id,label\n0,{word}\n1,{word}\n"
    assert text_of("file", text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_large_file_whose_first_accent_comes_last(encoding):
    text = "1,cat,cat\n" * 1_100_000 + "2,Zoë,Zoë\n"
    assert Source("file", text.encode(encoding)).utf8 == text.encode()


@pytest.mark.parametrize("encoding", ["cp1251", "utf-16-be", "utf-8"])
def test_a_stated_separator_and_encoding_are_used_and_said(encoding):
    result = evaluate(RUSSIAN.encode(encoding), separator=":", encoding=encoding)
    assert result.values["accuracy"] == 0.5 and said(result, f"separator ':'; encoding {encoding}")
    assert "пёс" in result.failures().to_string()


def test_no_separator_keeps_each_line_whole():
    truth = Upload(Source("truth", b"0,5\n1,5\n2,25\n"), separator="none")
    assert evaluate("1.5\n1.5\n4.25\n", truth=truth, task="regression").values["mae"] == 1


def test_one_source_can_be_read_in_two_ways():
    file = Source("file", "кот".encode("cp1251"))
    assert file.utf8.decode() == "êîò"
    assert Upload(file, encoding="cp1251").source.utf8.decode() == "кот"
    assert Upload(file).source.utf8.decode() == "êîò"


def test_a_wrong_statement_is_explained():
    assert "It is not in 'utf-8'" in refusal(RUSSIAN.encode("cp1251"), encoding="utf-8")
    for encoding in ("klingon", "hex"):
        with pytest.raises(SlicewiseError, match="no encoding called"):
            Upload("file", encoding=encoding)
    with pytest.raises(SlicewiseError, match="one punctuation mark"):
        Upload("file", separator="::")
