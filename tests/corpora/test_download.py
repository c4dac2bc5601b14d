"""Downloads, from a mirror on loopback."""

import hashlib
import io
import json
import socket
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import patch

import pytest

from aeae.corpora import CORPORA, CorpusFile, addresses, read_corpus, register_corpus
from aeae.corpora.added import ADDED
from aeae.formats.reader import Purpose
from aeae.system.warnings import gathering
from tests.commands import aeae, score
from tests.files import write

ROW = '{"uid": "a", "context": "A.", "hypothesis": "B.", "label": "e"}\n'
ROUNDS = ("anli-r1", "anli-r2", "anli-r3")


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    folder = tmp_path / "mirror"
    folder.mkdir()
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
    )
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    monkeypatch.setenv("AEAE_MIRROR", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("AEAE_DATA", "data")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("AEAE_OFFLINE")
    yield folder
    server.shutdown()
    server.server_close()


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return file.getvalue()


@pytest.fixture
def anli(monkeypatch):
    """An archive in ANLI's layout, which the catalog takes for the official one."""
    members = {split.member: ROW * 2 for name in ROUNDS for split in CORPORA[name].values()}
    content = zipped(members | {"__MACOSX/anli_v1.0/R1/._dev.jsonl": "junk", "../escaped": "!"})
    for name in ROUNDS:
        for key, split in CORPORA[name].items():
            official = replace(split.download, sha256=hashlib.sha256(content).hexdigest())
            monkeypatch.setitem(CORPORA[name], key, replace(split, download=official))
    return content


def written():
    return sorted(
        str(path) for path in Path("data").rglob("*") if not path.name.endswith("official")
    )


def test_one_download_fills_every_round_and_replaces_nothing(mirror, anli):
    write(mirror / "anli_v1.0.zip", anli)
    own = write("data/anli-r3/train.jsonl", ROW)
    outcome = aeae("data", "anli-r1").ok()
    assert "100%" in outcome.err
    assert (
        " ".join(outcome.out.splitlines()[2].split()) == "anli-r1/train 2 16,946 0 official release"
    )
    assert len(written()) == 3 + 9
    assert own.read_text() == ROW
    assert not Path("escaped").exists()
    write("data/anli-r1/train.jsonl", ROW)
    assert "not the official release, which has 16,946" in aeae("data", "anli-r1").ok().out


@pytest.mark.parametrize(
    ("served", "phrase"),
    [(None, "404"), (b"<html>Gone</html>", "HTML page"), (b"PK other", "checksum")],
)
def test_a_bad_download_says_where_to_put_the_file_and_leaves_nothing(served, phrase, mirror):
    if served:
        write(mirror / "snli_1.0.zip", served)
    aeae("data", "snli").refused(phrase, "data/snli_1.0.zip", "data/snli/train.jsonl")
    assert written() == []


@pytest.mark.parametrize("listening", [False, True], ids=["refused", "silent"])
def test_a_server_that_does_not_answer_is_given_up_on(listening, mirror, monkeypatch):
    monkeypatch.setattr(addresses, "TIMEOUTS", (0.2, 0.2))
    monkeypatch.setattr(addresses, "PAUSES", (0,))
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        if listening:
            own.listen()
        monkeypatch.setenv("AEAE_MIRROR", f"http://127.0.0.1:{own.getsockname()[1]}")
        aeae("data", "chaos-snli").refused("chaosNLI_snli.jsonl", "data/chaos-snli/dev.jsonl")
    assert written() == []


def test_offline_an_archive_that_was_put_there_by_hand_is_used(mirror, anli, monkeypatch):
    write(mirror / "anli_v1.0.zip", anli)
    monkeypatch.setenv("AEAE_OFFLINE", "1")
    aeae("data", "anli-r2").refused("AEAE_OFFLINE")
    write("data/anli_v1.0.zip", anli)
    assert "official release" in aeae("data", "anli-r2").ok().out


def test_an_archive_with_no_published_checksum_is_not_called_official(mirror):
    write(mirror / "nli_fever.zip", zipped({"other": ""}))
    aeae("data", "fever").refused("incomplete")
    write(mirror / "nli_fever.zip", zipped({"nli_fever/train_fitems.jsonl": ROW}))
    outcome = aeae("data", "fever").ok()
    assert "no published checksum" in outcome.err
    assert "not the official release" in outcome.out


def test_chaosnli_passes_its_real_checksums(mirror, shared):
    for file in (shared / "released/chaosNLI_v1.0").iterdir():
        write(mirror / file.name, file.read_bytes())
    listing = aeae("data", "chaos-snli", "chaos-mnli", "chaos-alpha").ok().out
    assert listing.count(" official release") == 3
    assert listing.count("1,599") == 2


@pytest.mark.parametrize(
    ("source", "file"),
    [
        ("armis/train", "LeWiDi_2-2023/ArMIS_dataset/ArMIS_train.json"),
        ("armis/dev", "LeWiDi_2-2023/ArMIS_dataset/ArMIS_dev.json"),
        ("armis/test", "LeWiDi_2-2023/ArMIS_dataset/ArMIS_test.json"),
        ("csc/test", "LeWiDi_3-2025/CSC/CSC_test.json"),
        ("mp/test", "LeWiDi_3-2025/MP/MP_test.json"),
        ("varierr-nli/train", "LeWiDi_3-2025/VariErrNLI/VariErrNLI_train.json"),
        ("varierr-nli/test", "LeWiDi_3-2025/VariErrNLI/VariErrNLI_test.json"),
    ],
)
def test_a_lewidi_file_with_no_checksum_is_fetched_and_not_called_official(source, file, mirror):
    corpus, split = source.split("/")
    commit = "45d7b06e4c36b59472d6bdf9281f7f1e395eb0e0"
    assert CORPORA[corpus][split].download.url.endswith(f"/{commit}/{file}")
    item = {"text": "Made up.", "annotators": "Ann1,Ann2,Ann3", "annotations": "0,1,1"}
    served = write(mirror / Path(file).name, json.dumps({"1": item}))
    with gathering() as warnings:
        examples, data = read_corpus(source, Purpose.SCORE)
    assert hashlib.sha256(served.read_bytes()).hexdigest() in warnings[0]
    assert (examples.counts.tolist(), data.status) == ([[1, 2]], "not verified by checksum")


def test_two_files_for_one_split_are_refused(own_data):
    write(own_data / "snli/train.csv", "")
    aeae("data", "snli").refused("train.jsonl, train.csv")


def test_a_users_own_corpus_is_downloaded_once_verified_and_never_stale(mirror):
    def publish(votes, sha256=None):
        content = zipped({f"in/{split}.csv": f"id,a,b\n0,{votes}\n" for split in ("dev", "test")})
        write(mirror / "own.zip", content)
        url, sha256 = "http://127.0.0.1/own.zip?v=1", sha256 or hashlib.sha256(content).hexdigest()
        files = {split: CorpusFile(url, sha256, f"in/{split}.csv") for split in ("dev", "test")}
        register_corpus("own", files)

    predictions = write("pred.csv", "id,a,b\n0,0.9,0.1\n")
    with patch.dict(ADDED):
        publish("3,1")
        assert aeae("data", "own").ok().out.count("verified by checksum") == 2
        (mirror / "own.zip").unlink()
        assert score("own/test", predictions)["expected_accuracy"] == 0.75
        publish("1,3")
        assert score("own/test", predictions)["expected_accuracy"] == 0.25
        publish("1,1", sha256="0" * 64)
        aeae("score", "own", predictions).refused("has the checksum", "put it at data/own-")
