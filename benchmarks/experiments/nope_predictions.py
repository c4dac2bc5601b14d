"""Parrish et al.'s published predictions on NOPE, each file known by its checksum.

The download from the real address is untested. Our results come from copies with these checksums.
"""

import hashlib
import zipfile
from pathlib import Path

from aeae.corpora import data_folder
from aeae.corpora.addresses import downloaded
from aeae.corpora.download import is_offline
from aeae.formats import InputError
from aeae.formats.files import checksum
from aeae.system.output import replacing

ARCHIVE = "https://github.com/nyu-mll/nope/archive/e796528047fdc09a1d1e562b44addc893b10f50a.zip"
CHECKSUMS = {
    "RoBERTa-large": {
        "without ANLI": [
            "17983947166e3ad956c92d9ea0a56afab43f1465c2f06820f356fe6348ffc131",
            "aa80ef1c36e7a056a1cb6378e313abd127793e75fb1da0ae7536c167d3fa64d7",
            "bc60dba73af448123a492d0efd3df5ca9b90e44ee63730d00b01e27539d051a9",
            "a0a30386b9afcf1a9efad79c4de05fb3c8f13d563895092ebdc2ca991aab9507",
            "af1d5a272b4c67d6931649e8e44db8a33bb92d6043560bf3c0052246a3199028",
        ],
        "with ANLI": [
            "c3300b98a675606e06b3ab5ad47535ff49eb3482a3a731bb530bd451c60c7806",
            "e72236cccba955badba46627724b0cd5ace25c9fa642aa64a52bbd471a9136d7",
            "3dcb19c7830eb0ceb095c0814eb40b987690be260603b1651f6da89537afc170",
            "67a4a50f486b8cb5ebc244c51deafbd37c650c7249fccdc2e8c41495327aa4b0",
            "7df249045534500dfad21655dd2f0d32b4463b8c3f66106b886c42863c313079",
        ],
    },
    "DeBERTa-V2-xlarge": {
        "without ANLI": [
            "4480e8c5c5c55966b1c70e1804309a6ac1e23a1d221dcf3d6a0554c632dbd014",
        ],
        "with ANLI": [
            "69bc309f3309756ced91449a1aa9acddde719ee0c0ff78a723500a3577cdcc47",
        ],
    },
}
"""By model, mix and seed. Their logits are in the order e, n, c."""

_WANTED = {sha256 for mixes in CHECKSUMS.values() for seeds in mixes.values() for sha256 in seeds}


def files() -> dict[str, dict[str, list[Path]]]:
    """From anywhere under `$AEAE_DATA/nope-predictions`, and fetched if some are not there."""
    folder = data_folder() / "nope-predictions"
    if _WANTED - _in(folder).keys():
        _fetch(folder)
    found = _in(folder)
    return {
        model: {mix: [found[sha256] for sha256 in seeds] for mix, seeds in mixes.items()}
        for model, mixes in CHECKSUMS.items()
    }


def _in(folder: Path) -> dict[str, Path]:
    return {checksum(file): file for file in folder.rglob("*.jsonl*")}


def _fetch(folder: Path) -> None:
    try:
        if is_offline():
            raise InputError("AEAE_OFFLINE is set")
        with downloaded(ARCHIVE, folder, "nope.zip") as copy, zipfile.ZipFile(copy) as archive:
            for name in archive.namelist():
                content = archive.read(name) if name.endswith("/nope_main.jsonl") else b""
                if (sha256 := hashlib.sha256(content).hexdigest()) in _WANTED:
                    with replacing(folder / f"{sha256[:12]}.jsonl", binary=True) as file:
                        file.write(content)
        if lacking := _WANTED - _in(folder).keys():
            raise InputError(f"the archive lacks {len(lacking)} of them")
    except InputError as error:
        raise InputError(
            f"NOPE's predictions are missing, and {error}. Unpack {ARCHIVE} in {folder}."
        ) from None
