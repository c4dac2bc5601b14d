"""Corpora beyond the paper's, with a few votes an item. docs/data.md credits them.

Only a file whose address and checksum are both known is fetched.
"""

from dataclasses import replace

from aeae.corpora.splits import Download, Split

_Facts = tuple[int | None, str | None]
"""An official file's rows and checksum."""

_SPLITS = ("train", "dev", "test")
_NOPE = (
    "https://raw.githubusercontent.com/nyu-mll/nope/"
    "e796528047fdc09a1d1e562b44addc893b10f50a/annotated_corpus"
)
_LEWIDI = (
    "https://raw.githubusercontent.com/Le-Wi-Di/le-wi-di.github.io/"
    "45d7b06e4c36b59472d6bdf9281f7f1e395eb0e0"
)
_LEWIDI_FOLDERS = {2023: "LeWiDi_2-2023/{}_dataset", 2025: "LeWiDi_3-2025/{}"}


def _published(title: str, folder: str, file: str, facts: _Facts) -> Split:
    (rows, sha256), url = facts, f"{folder}/{file}"
    return Split(Download(file, url if sha256 else None, sha256, url), None, rows, sha256, title)


def _lewidi(year: int, name: str, map: str | None = None, **known: _Facts) -> dict[str, Split]:
    folder = f"{_LEWIDI}/{_LEWIDI_FOLDERS[year].format(name)}"
    splits = {
        split: _published(
            f"{name} {split}", folder, f"{name}_{split}.json", known.get(split, (None, None))
        )
        for split in _SPLITS
    }
    return {split: replace(one, map=map) for split, one in splits.items()}


def _dynasent(title: str, file: str, facts: _Facts) -> Split:
    rows, sha256 = facts
    download = Download(f"{file}.jsonl", None, sha256, "its authors' release, DynaSent v1.1")
    return Split(download, None, rows, sha256, f"DynaSent {title}", columns="id=text_id")


def _dynasent_round(number: int, source: str, **known: _Facts) -> dict[str, Split]:
    return {
        split: _dynasent(
            f"round {number} {split}",
            f"dynasent-v1.1-round0{number}-{source}-{split}",
            known.get(split, (None, None)),
        )
        for split in _SPLITS
    }


OTHER_TASKS: dict[str, dict[str, Split]] = {
    "nope": {
        "dev": replace(
            _published(
                "NOPE",
                _NOPE,
                "nli_corpus.main.jsonl",
                (2_386, "0846f3cd1886970259a9143d1c6a51daaa4042594ad4c5ff7b65b0fe0d4cf5ea"),
            ),
            columns="answers=metadata.nli_labels",
        )
    },
    "hs-brexit": _lewidi(
        2023,
        "HS-Brexit",
        train=(784, "d204d83c7b1a73f037b3aff36aac61357c08a96f96292a37ac7655eb562d81fb"),
        dev=(168, "77c17f95985cbb6db47ffcda637e717a9074f2660e15b5c0c1f9006f50da60a7"),
        test=(168, "24e5e1615818ff6e3b96e50245cfe10636ef8ec0ea51f2c2a60acb68858fd195"),
    ),
    "md-agreement": _lewidi(
        2023,
        "MD-Agreement",
        train=(6_592, "0b100595f7d10fd9b4624c647af2888597472b2dea90643dc788278714f57a6d"),
        dev=(1_104, "b42b6b54015589504de259241e14c17ff605baab4eb146effcb17a95fbfd69f5"),
        test=(3_057, "a30f185ece8bc99a45ce50e0311593ee1a6882a816c93f6915cabd368f3fad53"),
    ),
    # People answered from -3 to 1, and the task counts an answer below 0 as abuse.
    "convabuse": _lewidi(
        2023,
        "ConvAbuse",
        map="-3=1,-2=1,-1=1,1=0",
        train=(2_398, "f68d9c1e234afaf7e582103daac4e0f362da6418be3ff38e6cce76cfa3b674fc"),
        dev=(812, "d95f9e740b07076e070ed47a8e010894d7cdbacb3246c89a000c26a17c61a04e"),
        test=(840, "4a88c6cf2530eb3610bd1e9e7291916ad7fdaedc01dca4e68bcc3e846310afd9"),
    ),
    "armis": _lewidi(2023, "ArMIS"),
    "csc": _lewidi(
        2025,
        "CSC",
        dev=(704, "e20b142573639c50640b2ab720d79d348005b174e36bc8332fbadbfd53160be5"),
    ),
    "mp": _lewidi(
        2025,
        "MP",
        dev=(3_005, "284bd1d9119b46878b9eb18db369e90db53d1e9cf7ce0c519157bac53bd24e29"),
    ),
    "paraphrase": _lewidi(
        2025,
        "Paraphrase",
        train=(400, "2ec98bad361732dbb568e4acea339edbbd747299fbd716e99812e4f14042bc53"),
        dev=(50, "821f8b142d63c9ccc38cb801fa6ca4cdcfe5049c8bfb151c7d7d3dd025db8e03"),
        test=(50, "5c2396b91ae84edcf64b1b529b8ade83b1fa3a78b4b930cbcf613b917875ae1d"),
    ),
    "varierr-nli": _lewidi(
        2025,
        "VariErrNLI",
        dev=(50, "6d1b5ca80ee4eb79c608de828b386f524cacddc608d0396464c71d728b369efd"),
    ),
    "dynasent-r1": _dynasent_round(1, "yelp"),
    "dynasent-r2": _dynasent_round(
        2,
        "dynabench",
        dev=(720, "f9cb7eaa370f866fa553699f76dba3688d8c030f813e1193945e237ff0d019ca"),
    ),
    "dynasent-sst": {
        "dev": _dynasent(
            "SST dev",
            "sst-dev-validated",
            (1_101, "dc2939330afe89dd23f9ed4153c5ee02142ba27894a8aa9754af9bf8432a96d3"),
        )
    },
}
