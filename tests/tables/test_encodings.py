"""Text files that are not UTF-8."""

import codecs
import json

import pytest

from support.table_files import read_one, short
from table_evals.records import read_json
from table_evals.tables.table import TableError

JAPANESE = "商品名,価格,備考\nりんご,120,青森県産\nみかん,80,愛媛県産\n"
RUSSIAN = "город,население\nМосква,13\nКазань,1\n"
POLISH = "miasto,ludność\nŁódź,670\nKraków,800\nGdańsk,470\n"
GERMAN = "town,n\nZürich,1\n"


def cells(text):
    return [line.split(",") for line in text.splitlines()]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("shift_jis", JAPANESE),
        ("shift_jis", "都市,n\n東京,1\n"),
        ("cp932", JAPANESE + "表①,1,㈱髙島\n"),
        ("euc_jp", JAPANESE),
        ("iso2022_jp", JAPANESE),
        ("gbk", "城市,人口\n北京,2100\n上海,2400\n"),
        ("big5", "城市,人口\n臺北,260\n高雄,270\n"),
        ("euc_kr", "도시,인구\n서울,950\n부산,330\n"),
        ("cp1251", RUSSIAN),
        ("cp1251", "name,n\n" + ("Oslo" * 99 + ",1\n") * 3000 + RUSSIAN),
        ("koi8_r", RUSSIAN),
        ("cp866", RUSSIAN),
        ("cp1250", POLISH),
        ("iso8859_2", POLISH),
        ("cp1250", "město,počet\nPlzeň,170\nČeské Budějovice,94\n"),
        ("cp1253", "πόλη,πληθυσμός\nΑθήνα,3\nΠάτρα,1\n"),
        ("cp1254", "şehir,nüfus\nİstanbul,15\nMuğla,1\nEskişehir,1\n"),
        ("cp1255", "עיר,אוכלוסיה\nירושלים,9\nחיפה,2\n"),
        ("cp1256", "المدينة,السكان\nالقاهرة,9\nالرياض,7\n"),
        ("cp1252", GERMAN),
        ("cp1252", "n,name\n1,Café"),
        ("cp1252", "item,price\ntea,£5\n"),
        ("cp1252", "name,n\nNoël,½\nMálaga,£5\nnaïve,3\n"),
        ("cp1252", "a,b\n£5,€3\n"),
        ("cp1252", "x,m²\n20°C,½\n"),
        ("cp1252", "città,n\nForlì,1\n"),
        ("cp1252", "town,n\nTromsø,1\nSão Paulo,2\nZürich,3\nA Coruña,4\n"),
        ("cp1252", "name,n\nO’Brien,1\nCrème brûlée,2\n"),
    ],
    ids=short,
)
def test_a_guess_is_right_and_warned_of_until_the_encoding_is_named(tmp_path, caplog, encoding, text):
    assert read_one(tmp_path, "t.csv", text.encode(encoding), encoding=encoding).rows == cells(text)
    assert caplog.text == ""
    assert read_one(tmp_path, "t.csv", text.encode(encoding)).rows == cells(text)
    assert len(caplog.messages) == 1
    assert "a guess" in caplog.text
    assert "`encoding` field" in caplog.text


@pytest.mark.parametrize(
    ("name", "encoding", "text"),
    [
        ("latin-1", "cp1252", "a,b\n€3,“x”\n"),
        ("Shift-JIS", "cp932", "a,b\n①,髙\n"),
        ("windows-31j", "cp932", JAPANESE),
        ("UTF-16", "utf-16", GERMAN),
        ("utf-16-be", "utf-16-be", RUSSIAN),
        ("iso-2022-jp", "iso2022_jp", JAPANESE),
        ("cp850", "cp850", GERMAN),
        ("utf8", "utf-8-sig", GERMAN),
        ("macintosh", "mac_roman", GERMAN),
        ("big5", "ascii", "a,b\n1,2\n"),
    ],
)
def test_an_encoding_may_have_any_usual_name(tmp_path, name, encoding, text):
    assert read_one(tmp_path, "t.csv", text.encode(encoding), encoding=name).rows == cells(text)


@pytest.mark.parametrize(
    ("content", "encoding", "message"),
    [
        *((b"a,b\n", name, "is not known") for name in ("klingon", "", "base64", "rot13", "a\0", "é")),
        (GERMAN.encode("cp1252"), "utf-8", "line 2: the text is not valid utf-8"),
        (GERMAN.encode(), "latin-1", "does not fit .*: it is UTF-8"),
        (GERMAN.encode("utf-16"), "cp1252", "does not fit .*: it is UTF-16"),
        (b"a,b\n1,2\n", "utf-16", "does not fit"),
        (GERMAN.encode("utf-16-le"), None, "UTF-16 with no byte-order mark.*`encoding` field"),
        (JAPANESE.encode()[:-2], None, "line 3: the text is not valid utf-8"),
        (codecs.BOM_UTF8 + GERMAN.encode("cp1252"), None, "line 2: the text is not valid utf-8"),
        (GERMAN.encode("utf-16")[:-1], None, "line 2: the text is not valid utf-16"),
        (b"a,b\n1,\0\n", None, "NUL bytes"),
    ],
    ids=short,
)
def test_text_that_would_be_misread_is_refused(tmp_path, content, encoding, message):
    with pytest.raises(TableError, match=message):
        read_one(tmp_path, "t.csv", content, encoding=encoding)


@pytest.mark.parametrize(
    ("head", "encoding", "text"),
    [
        ("<meta charset=iso-2022-jp>", "iso2022_jp", "東京"),
        ("<meta charset='x-sjis'>", "cp932", "東京①"),
        ('<meta http-equiv=Content-Type content="text/html; charset=ISO-8859-1">', "cp1252", "€3"),
        ("<!-- <meta charset=big5> --><script charset=gbk></script><meta charset = koi8-r>", "koi8_r", "да"),
        ('<?xml version="1.0" encoding="windows-1250"?>', "cp1250", "ř"),
        ("<meta charset=iso-8859-1>", "utf-8", "Zürich"),
    ],
)
def test_a_page_declares_its_encoding(tmp_path, caplog, head, encoding, text):
    assert read_one(tmp_path, "t.html", f"{head}<table><td>{text}</table>".encode(encoding)).rows == [[text]]
    assert caplog.text == ""


def test_a_file_of_questions_may_have_a_legacy_encoding(tmp_path, caplog):
    record = {"question": "東京の人口は何人ですか。"}
    (tmp_path / "q.json").write_bytes(json.dumps(record, ensure_ascii=False).encode("shift_jis"))
    assert read_json(tmp_path / "q.json") == record
    assert "Shift_JIS" in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("text", [GERMAN, JAPANESE, "a,b\n1,2\n"], ids=short)
def test_unicode_is_read_without_a_word(tmp_path, caplog, encoding, text):
    assert read_one(tmp_path, "t.csv", text.encode(encoding)).rows == cells(text)
    assert caplog.text == ""
