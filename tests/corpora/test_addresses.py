"""Corpora, inputs and archives from a server on loopback whose connections break."""

import base64
import gzip
import hashlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import patch

import pytest

from aeae.corpora import CORPORA, CorpusFile, addresses, locate, register_corpus
from aeae.corpora.added import ADDED
from tests.commands import aeae, allennlp
from tests.files import rows

CUT = 2**17
PAIR = {"premise": "A nurse.", "hypothesis": "A pilot.", "label": "e"}


def pairs(uid):
    """Four pairs, and so much space that the file takes several reads."""
    lines = (json.dumps({"uid": f"{uid}{row}"} | PAIR) + " " * CUT + "\n" for row in range(4))
    return "".join(lines).encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if site.ranges else 0
        site.starts.append(start)
        site.logins.append(self.headers.get("Authorization"))
        if site.meeting:
            site.meeting.wait(30)
        fault = site.faults.pop(0) if site.faults else None
        if isinstance(fault, int):
            return self.send_error(fault)
        body = gzip.compress(site.content, 0) if site.gzipped else site.content
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", len(body) - start)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(body) - 1}/{len(body)}")
        if site.gzipped:
            self.send_header("Content-Encoding", "gzip")
        if site.version:
            self.send_header(site.version, hashlib.sha256(site.content).hexdigest())
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[start : start + CUT] if fault == "cut" else body[start:])

    do_HEAD = do_GET


@pytest.fixture
def site(monkeypatch):
    """`faults` befall the next requests, and `starts` is the first byte that each was sent."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.url = f"http://127.0.0.1:{server.server_port}/pairs.jsonl"
    server.content, server.faults, server.starts = pairs("a"), [], []
    server.logins, server.meeting = [], None
    server.ranges, server.gzipped, server.version = True, False, "ETag"
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    monkeypatch.setattr(addresses, "PAUSES", (0, 0))
    monkeypatch.setenv("ALLENNLP_CACHE_ROOT", "cache")
    monkeypatch.setenv("AEAE_DATA", "data")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("AEAE_OFFLINE")
    with patch.dict(ADDED), patch.dict(CORPORA, clear=True):  # so that none of those is fetched
        register_corpus("own", {"dev": CorpusFile(server.url)})
        yield server
    server.shutdown()
    server.server_close()


def stored():
    [file] = Path("data").glob("own-*/*")
    return file.read_bytes()


@pytest.mark.parametrize("version", ["ETag", "Last-Modified"])
def test_a_download_outlasts_a_busy_server_and_goes_on_where_it_broke(version, site):
    site.version, site.faults = version, [503, "cut", "cut", 429, "cut"]
    aeae("data", "own").ok()
    assert site.starts == [0, 0, CUT, 2 * CUT, 2 * CUT, 3 * CUT]
    assert stored() == pairs("a")


@pytest.mark.parametrize("kind", [{"ranges": False}, {"version": None}, {"gzipped": True}], ids=str)
def test_a_download_that_cannot_be_resumed_starts_again_but_not_for_ever(kind, site):
    vars(site).update(kind, faults=["cut"] * 4)
    aeae("data", "own").refused("broke before the end", "put it at")
    aeae("data", "own").ok()
    assert set(site.starts) == {0}
    assert stored() == pairs("a")


@pytest.mark.parametrize(("then", "starts"), [("a", [CUT]), ("b", [CUT, 0])])
def test_the_next_command_goes_on_unless_the_file_has_changed(then, starts, site):
    site.faults = ["cut", 503, 503]
    aeae("data", "own").refused("503 Service Unavailable")
    site.content, site.starts = pairs(then), []
    aeae("data", "own").ok()
    assert site.starts == starts
    assert stored() == pairs(then)


def test_two_downloads_at_once_never_both_add_to_what_was_left(site):
    site.faults = ["cut", 503, 503]
    aeae("data", "own").refused("503")
    site.meeting, site.starts = threading.Barrier(2), []
    with ThreadPoolExecutor(2) as pool:
        files = list(pool.map(locate, ["own"] * 2))
    assert sorted(site.starts) == [0, CUT]
    assert [file.read_bytes() for file in files] == [pairs("a")] * 2


def test_the_checksum_of_a_gzipped_file_is_that_of_its_download(site):
    site.content = gzip.compress(pairs("a"))
    sha256 = hashlib.sha256(site.content).hexdigest()
    register_corpus("zipped", {"dev": CorpusFile(f"{site.url}.gz", sha256)})
    assert "verified by checksum" in aeae("data", "zipped").ok().out


def test_a_password_goes_to_the_server_and_is_neither_shown_nor_stored(site, monkeypatch):
    monkeypatch.setenv("AEAE_MIRROR", site.url.replace("://", "://ann:s3cret@"))
    site.faults = ["cut", 503, 503]
    assert "s3cret" not in aeae("data", "own").refused("503", "from http://127.0.0.1").err
    assert set(site.logins) == {f"Basic {base64.b64encode(b'ann:s3cret').decode()}"}
    [left] = [path for path in Path().rglob("*") if path.is_file()]
    assert left.read_bytes() == pairs("a")[:CUT]


def test_an_archive_by_its_address_is_resumed_and_kept(site, trained, data):
    site.content, site.faults = (trained / "model.tar.gz").read_bytes(), [None, "cut"]
    command = ("predict", site.url.replace("jsonl", "tar.gz"), data / "snli/dev.jsonl", "-o", "out")
    aeae(*command).ok()
    assert site.starts == [0, 0, CUT]
    assert "Downloading" not in aeae(*command).ok().err


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_an_archive_with_no_version_is_downloaded_once(command, site, trained, data):
    site.content, site.version = (trained / "model.tar.gz").read_bytes(), None
    archive = site.url.replace("jsonl", "tar.gz")
    allennlp(command, archive, data / "snli/dev.jsonl", "--output-file", "out").ok()
    assert site.starts == [0, 0]  # one request for the version, and one for the file


@pytest.mark.parametrize("version", ["ETag", "Last-Modified", None])
def test_an_input_that_has_changed_is_never_quietly_the_old_copy(version, site, trained):
    site.version, command = version, ("predict", trained, site.url, "-o", "out.jsonl")
    aeae(*command).ok()
    site.content = pairs("b")
    aeae(*command).ok()
    assert rows("out.jsonl")[0]["uid"] == "b0"
    site.faults = [503] * 3
    assert "may be out of date" in aeae(*command).ok().err
    assert rows("out.jsonl")[0]["uid"] == "b0"


@pytest.mark.parametrize(("status", "words"), [(404, "404 Not Found"), (403, "403 Forbidden")])
def test_a_refusal_is_explained_and_not_tried_again(status, words, site, trained):
    site.faults, archive = [status] * 3, site.url.replace("jsonl", "tar.gz")
    aeae("predict", trained, site.url, "-o", "out").refused(site.url, words, "Check the address")
    aeae("export", archive, "out").refused(archive, words, "Check the address")
    aeae("data", "own").refused(site.url, words, "put it at")
    assert len(site.starts) == 3


@pytest.mark.parametrize("address", ["file://nothing.jsonl", "htp://127.0.0.1/a", "http://"])
def test_an_address_of_nothing_is_explained(address, site, trained):
    aeae("predict", trained, address, "-o", "out").refused(address, "Check the address")
