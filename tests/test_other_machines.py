"""Other settings of pip, and a system without POSIX."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.commands import aeae
from tests.files import ROOT, probs_file, votes_file, write

ELSEWHERE = {"user": "1", "require-virtualenv": "1"} | dict.fromkeys(
    ("prefix", "root", "target"), "elsewhere"
)
WITHOUT_POSIX = """
import os, signal, sys
import platformdirs  # which on Windows would load another of its modules

for name in ("fcntl", "grp", "pty", "pwd", "resource", "termios", "tty"):
    sys.modules[name] = None
for name in set(dir(signal)) - {"SIGABRT", "SIGFPE", "SIGILL", "SIGINT", "SIGSEGV", "SIGTERM"}:
    if name.startswith("SIG") and "_" not in name:
        delattr(signal, name)
for name in "getuid geteuid getgid fork killpg setsid mkfifo sched_getaffinity sysconf".split():
    vars(os).pop(name, None)

from aeae.cli.main import main

main()
"""


@pytest.mark.parametrize("given_in", ["variables", "pip.conf"])
def test_the_build_uses_pips_sources_and_not_its_destinations(given_in):
    wheel = Path("wheels/tiny-1-py3-none-any.whl").absolute()
    wheel.parent.mkdir()
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("tiny.py", "")
        archive.writestr(
            "tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1"
        )
        archive.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        archive.writestr("tiny-1.dist-info/RECORD", "")
    sha256 = hashlib.sha256(wheel.read_bytes()).hexdigest()
    write("aeae/compat/wheels.txt", f"tiny==1 --hash=sha256:{sha256}")
    write("setup.cfg", "[options]\npackages = aeae")
    shutil.copy(ROOT / "setup.py", ".")

    settings = ELSEWHERE | {"find-links": str(wheel.parent)}
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PIP_")}
    variables |= {"PIP_NO_INDEX": "1", "PIP_CONFIG_FILE": os.devnull}
    if given_in == "variables":
        variables |= {f"PIP_{key.upper().replace('-', '_')}": settings[key] for key in settings}
    else:
        lines = ["[install]", *map(" = ".join, settings.items())]
        variables["PIP_CONFIG_FILE"] = str(write("pip.conf", "\n".join(lines)))
    build = [sys.executable, "setup.py", "build_py", "--build-lib", "built"]
    subprocess.run(build, env=variables, check=True)
    assert Path("built/aeae/compat/_upstream/tiny.py").is_file()
    assert not Path("elsewhere").exists()


@pytest.mark.parametrize("command", ["score", "audit"])
def test_scoring_and_auditing_need_nothing_of_posix(command):
    """Nor a default encoding, which on Windows is not UTF-8."""
    arguments = [command, votes_file([[3, 1, 0], [0, 2, 2], [1, 0, 3]]), "--json"]
    if command == "score":
        arguments += [probs_file([[0.5, 0.3, 0.2]] * 3), "--items", "items.csv"]
    else:
        arguments += ["-o", "audit"]
    python = [sys.executable, "-X", "warn_default_encoding", "-c", WITHOUT_POSIX]
    ended = subprocess.run([*python, *arguments], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    assert not re.search(rf"{re.escape(str(ROOT / 'aeae'))}\S* EncodingWarning", ended.stderr)
    assert json.loads(ended.stdout) == aeae(*arguments).json()
