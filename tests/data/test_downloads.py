"""Downloads, against loopback stand-ins for GitHub and the Hub."""

import hashlib
import io
import json
import random
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote, urlsplit

import datasets
import pytest

import table_evals
from support import CASES, ROOT
from support.hctqa_fixture import write_tar
from support.server import Raw, python_with_hub
from table_evals.data import archives
from table_evals.data.download import download
from table_evals.dataset_builders import hctqa as hctqa_builder
from table_evals.dataset_builders import hctqa_files
from table_evals.errors import DataError
from table_evals.files import blob_id

HELLO, HELLO_BLOB = b"hello\n", "ce013625030ba8dba906f756967f9e9ca394464a"
LARGE = random.Random(0).randbytes(2**18)


def test_a_download_is_retried_until_its_checksum_is_right_and_fetched_once(serve, tmp_path):
    answers = iter([Raw(503), Raw(None), Raw(200, b"hell"), Raw(200, HELLO)])
    server, path = serve(lambda request: next(answers)), tmp_path / "files" / "a"
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: download(server.url, path, HELLO_BLOB, ""), range(4)))
    assert (path.read_bytes(), len(server.requests)) == (HELLO, 4) and not list(path.parent.glob("*.part"))


@pytest.mark.parametrize(("answer", "message", "tries"), [(Raw(404), "HTTP 404", 1), (Raw(200, b"x"), "checksum", 4)])
def test_a_failed_download_leaves_nothing_and_gives_advice(serve, tmp_path, answer, message, tries):
    server = serve(lambda request: answer)
    with pytest.raises(DataError, match=f"{message}.*Ask a friend"):
        download(server.url, tmp_path / "a", HELLO_BLOB, "Ask a friend.")
    assert not (tmp_path / "a").exists() and len(server.requests) == tries


class _BreaksOnce(BaseHTTPRequestHandler):
    """Sends half of the file and hangs up. Later, it answers a range with its server's `range_status`."""

    def do_GET(self):
        asked = self.headers["Range"]
        self.server.ranges.append(asked)
        status = self.server.range_status if asked else 200
        start = int(asked.removeprefix("bytes=").removesuffix("-")) if status == 206 else 0
        etag = self.server.etags[min(len(self.server.ranges), 2) - 1]
        content = LARGE if etag == self.server.etags[-1] else bytes(len(LARGE))
        body = b"" if status == 416 else content[start:]
        self.send_response(status)
        self.send_header("ETag", etag)
        if status == 206:
            self.send_header("Content-Range", f"bytes {start}-{len(LARGE) - 1}/{len(LARGE)}")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body if len(self.server.ranges) > 1 else body[: len(body) // 2])


@pytest.mark.parametrize(
    ("range_status", "etags", "ranges"),
    [
        (206, ['"a"', '"a"'], [None, "bytes=131072-"]),
        (200, ['"a"', '"a"'], [None, "bytes=131072-"]),
        (416, ['"a"', '"a"'], [None, "bytes=131072-", None]),
        (206, ['"old"', '"new"'], [None, "bytes=131072-", None]),
        (206, ["", ""], [None, None]),
    ],
)
def test_a_broken_transfer_goes_on_only_with_the_rest_of_the_same_file(tmp_path, range_status, etags, ranges):
    with HTTPServer(("127.0.0.1", 0), _BreaksOnce) as server:
        server.range_status = range_status
        server.etags = etags
        server.ranges = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            download(f"http://127.0.0.1:{server.server_port}", tmp_path / "a", None, "")
        finally:
            server.shutdown()
    assert (tmp_path / "a").read_bytes() == LARGE
    assert server.ranges == ranges


@pytest.fixture
def mirror(serve, monkeypatch):
    def start(respond):
        monkeypatch.delenv("TABLE_EVALS_DATA")
        monkeypatch.setenv("TABLE_EVALS_MIRROR", (server := serve(respond)).url)
        return server

    return start


def test_longtablebench_is_downloaded_once_and_then_works_offline(mirror, caplog):
    packed, mini = io.BytesIO(), CASES / "longtablebench" / "mini"
    with zipfile.ZipFile(packed, "w") as archive:
        for path in mini.rglob("*.*"):
            archive.write(path, f"LongTableBench-8db45ac/{path.relative_to(mini)}")
    server = mirror(lambda request: Raw(200, packed.getvalue()))
    assert [len(table_evals.load_dataset("longtablebench", length)) for length in ("8k", "32k", "inf")] == [6, 6, 6]
    assert len(server.requests) == 1 and "has 3 records, and the release has 269" in caplog.text


def test_hctqa_downloads_only_what_a_task_needs_and_mends_a_damaged_cache(mirror, tiny_data, monkeypatch, tmp_path):
    root = tiny_data / "hctqa"
    for name in (name for name in hctqa_files.BLOBS if (root / name).exists()):
        monkeypatch.setitem(hctqa_files.BLOBS, name, blob_id(root / name))
    server = mirror(lambda request: Raw(200, (tiny_data / unquote(request["path"][1:])).read_bytes()))
    assert len(table_evals.load_dataset("hctqa")) == 4 and len(server.requests) == 2
    next((tmp_path / "cache").rglob("realWorld_HCT_qaps.json.gz")).write_bytes(b"damaged")
    assert len(table_evals.load_dataset("hctqa")) == 4 and len(server.requests) == 3
    splits = {"train": ["psa--1--1--A0", "psa--1--1--A1"], "validation": ["psa--1--2--M0"], "test": ["pak--2--1--A0"]}
    monkeypatch.setattr(datasets, "load_dataset", lambda name: {k: {"question_id": v} for k, v in splits.items()})
    corpus = hctqa_builder.load(split="validation")
    assert [question.id for question in corpus.questions] == ["psa--1--2--M0"]
    assert corpus.signed["split"].startswith("validation-hub-")


def test_scitarc_reads_the_hubs_parquet(own_data):
    expected = table_evals.load_dataset("scitarc").to_list()
    path = own_data / "scitarc" / "scitarc_dataset.json"
    datasets.Dataset.from_list(json.loads(path.read_text("utf-8"))).to_parquet(path.with_name("test-00000.parquet"))
    path.unlink()
    assert table_evals.load_dataset("scitarc").to_list() == expected
    path.with_name("test-00000.parquet").unlink()
    with pytest.raises(DataError, match=r"scitarc_dataset\.json is missing"):
        table_evals.load_dataset("scitarc")


@pytest.mark.parametrize("name", ["../escape.csv", "/abs.csv", "a/../../b.csv", "C:\\x.csv"])
def test_an_archive_cannot_lead_outside(tmp_path, name):
    with pytest.raises(DataError, match="leads outside"):
        list(archives.members(write_tar(tmp_path / "a.tar.gz", {name: "x"}), bool))


def test_links_in_an_archive_are_not_followed_and_expansion_is_limited(tmp_path, monkeypatch):
    with tarfile.open(path := tmp_path / "a.tar", "w") as archive:
        link = tarfile.TarInfo("link.csv")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "a.tar")
        archive.addfile(link)
    assert list(archives.members(path, bool)) == []
    monkeypatch.setattr(archives, "MAX_MEMBER_BYTES", 1000)
    with pytest.raises(DataError, match="past a limit"):
        list(archives.members(write_tar(tmp_path / "b.tar.gz", {"zeros": bytes(1001)}), bool))


@pytest.mark.slow
def test_longda_downloads_only_the_survey_that_is_needed(serve, tiny_data, tmp_path):
    root, commit = tiny_data / "longda", "1365b6ab65bba290c83c7bcbb2c9bcb70a79ddd4"
    files = {p.relative_to(root).as_posix(): p.read_bytes() for p in root.rglob("*") if p.is_file()} | {
        "GSS/data/big.csv": b"x"
    }

    def hub(request):
        path = unquote(urlsplit(request["path"]).path)
        if path == "/longda/benchmark.csv":  # the mirror, in GitHub's place
            return Raw(200, files["benchmark.csv"])
        if "/tree/" in path:
            return Raw(
                200,
                [
                    {"type": "file", "path": n, "size": len(d), "oid": hashlib.sha1(d).hexdigest()}
                    for n, d in files.items()
                ],
            )
        if "/resolve/" in path:
            data = files[path.partition(f"/resolve/{commit}/")[2]]
            return Raw(200, data, (("ETag", hashlib.sha1(data).hexdigest()), ("X-Repo-Commit", commit)))
        return Raw(
            200, {"id": "Yiyang-Ian-Li/LongDA", "sha": commit, "siblings": [{"rfilename": name} for name in files]}
        )

    server = serve(hub)
    script = f"""import table_evals
from table_evals.dataset_builders import longda
longda._BLOB = {blob_id(root / "benchmark.csv")!r}
print(table_evals.load_dataset('longda', 'stc', messages=True)[0]['messages'], longda.load().revision)"""
    environment = {"TABLE_EVALS_DATA": "", "TABLE_EVALS_MIRROR": server.url, "HF_HOME": str(tmp_path)}
    for _ in range(2):
        server.requests = []
        printed = python_with_hub(server, "-c", script, **environment)
        assert "docs/Read me.TXT" in printed and printed.endswith(" bd03018\n")
        asked = [request["path"] for request in server.requests if "/datasets/" in request["path"]]
        assert all("Yiyang-Ian-Li/LongDA" in path and commit in path for path in asked)
        assert not any("GSS" in path or "benchmark.csv" in path for path in asked)
    assert server.requests == []


@pytest.mark.parametrize(("name", "size"), [("wikitq", 69), ("tabfact", 197)])
def test_an_archives_bar_and_its_page_name_the_benchmark_and_the_size(name, size, mirror, capsys):
    mirror(lambda request: Raw(200, b"no archive"))
    with pytest.raises(DataError):
        table_evals.load_dataset(name)
    assert f"{name} (about {size} MB)" in capsys.readouterr().err
    assert f"about {size} MB" in next((ROOT / "docs").rglob(f"{name}.md")).read_text(encoding="utf-8")
