"""Extraction, under this Python and under the system's, which on Debian 12 is 3.11.2."""

import io
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tests.files import ROOT, write
from tests.release.frozen import FROZEN
from tests.training.runs import flipped

PROGRAM = """
import sys
from pathlib import Path
from aeae.system.archives import extract
extract(Path(sys.argv[1]), Path(sys.argv[2]))
"""


@pytest.fixture(params=[sys.executable, "/usr/bin/python3"], ids=["ours", "the system's"])
def extract(request):
    """Extracts to `out`, and gives the error, if there is one."""
    python = request.param
    is_supported = [python, "-c", "import sys; sys.exit(sys.version_info < (3, 11))"]
    if not Path(python).exists() or subprocess.run(is_supported).returncode:
        pytest.skip(f"{python} is not Python 3.11 or later")

    def run(archive):
        Path("out").mkdir(exist_ok=True)
        command = [python, "-BS", "-c", PROGRAM, Path(archive).absolute(), Path("out").absolute()]
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stderr

    return run


def packed(*members):
    with tarfile.open("own.tar.gz", "w:gz") as archive:
        for name, kind, link in members:
            member = tarfile.TarInfo(name)
            member.type, member.linkname, member.mode = kind, link, 0o4777
            member.size = 4 if member.isfile() else 0
            archive.addfile(member, io.BytesIO(b"ours"))
    return "own.tar.gz"


def test_an_archive_of_the_release_comes_out_whole_or_is_refused(extract):
    path = FROZEN / "stored/adversarial.tar.gz"
    assert extract(path) == ""
    with tarfile.open(path) as archive:
        stored = {one.name: archive.extractfile(one).read() for one in archive if one.isfile()}
    assert {name: Path("out", name).read_bytes() for name in stored} == stored
    assert "CRC check failed" in extract(write("flipped.tar.gz", flipped(path.read_bytes())))


def test_links_within_the_folder_work_and_no_mode_is_kept(extract):
    links = [("a/soft", tarfile.SYMTYPE, "../file"), ("hard", tarfile.LNKTYPE, "file")]
    assert extract(packed(("/file", tarfile.REGTYPE, ""), *links)) == ""
    for name in ("file", "a/soft", "hard"):
        assert Path("out", name).read_text() == "ours"
        assert not Path("out", name).stat().st_mode & 0o7111


@pytest.mark.parametrize(
    ("member", "phrase"),
    [
        (("../mine", tarfile.REGTYPE, ""), "outside the destination"),
        (("link", tarfile.SYMTYPE, "../mine"), "outside the destination"),
        (("link", tarfile.LNKTYPE, "../mine"), "outside the destination"),
        (("pipe", tarfile.FIFOTYPE, ""), "special file"),
    ],
)
def test_what_is_no_plain_file_in_the_folder_is_refused(member, phrase, extract):
    mine = write("mine", "mine")
    assert phrase in extract(packed(member, ("link", tarfile.REGTYPE, "")))
    assert mine.read_text() == "mine"
    assert not list(Path("out").iterdir())
