"""The known corpora: addresses, checksums and official sizes. docs/configs.md credits them."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Download:
    """A zip archive or a single file. `sha256` is None where we know none.

    With no `url` it is never fetched, and `origin` tells the user where to get it.
    """

    name: str
    url: str | None
    sha256: str | None
    origin: str = ""


@dataclass(frozen=True)
class Split:
    """`member` is its path in the archive, or None where the download is the file itself.

    `rows` includes those with no label. `sha256` is the official file's, where we know it.
    `columns` and `map` say how to read a file that does not explain itself.
    """

    download: Download
    member: str | None
    rows: int | None
    sha256: str | None = None
    title: str | None = None
    columns: str | None = None
    map: str | None = None


_SNLI = Download(
    "snli_1.0.zip",
    "https://nlp.stanford.edu/projects/snli/snli_1.0.zip",
    "afb3d70a5af5d8de0d9d81e2637e0fb8c22d1235c2749d83125ca43dab0dbd3e",
)
_MNLI = Download(
    "multinli_1.0.zip",
    "https://cims.nyu.edu/~sbowman/multinli/multinli_1.0.zip",
    "049f507b9e36b1fcb756cfd5aeb3b7a0cfcb84bf023793652987f7e7e0957822",
)
_ANLI = Download(
    "anli_v1.0.zip",
    "https://dl.fbaipublicfiles.com/anli/anli_v1.0.zip",
    "e5c058f2bb4e6190b0651badca2c590e45db95248f8b28cde674615ee40820bf",
)
_FEVER = Download(
    "nli_fever.zip", "https://www.dropbox.com/s/hylbuaovqwo2zav/nli_fever.zip?dl=1", None
)
# A mirror: ChaosNLI's own address is reported dead.
_CHAOS = (
    "https://huggingface.co/datasets/earino/chaosnli/resolve/"
    "eb7cc18dbfa0f161d93a2b22c7856ca0faafcf2b/raw"
)


def _anli(round_: int, train: int, held_out: int, dev: str, test: str) -> dict[str, Split]:
    splits = [("train", train, None), ("dev", held_out, dev), ("test", held_out, test)]
    return {
        split: Split(_ANLI, f"anli_v1.0/R{round_}/{split}.jsonl", rows, sha256)
        for split, rows, sha256 in splits
    }


def _chaos(title: str, name: str, rows: int, sha256: str) -> dict[str, Split]:
    file = f"chaosNLI_{name}.jsonl"
    return {"dev": Split(Download(file, f"{_CHAOS}/{file}", sha256), None, rows, sha256, title)}


PAPERS_CORPORA: dict[str, dict[str, Split]] = {
    "snli": {
        "train": Split(_SNLI, "snli_1.0/snli_1.0_train.jsonl", 550_152),
        "dev": Split(
            _SNLI,
            "snli_1.0/snli_1.0_dev.jsonl",
            10_000,
            "9c03faff70182ef086ebfeed2cffbabb5fcc6a84a8b3314decbbb5b01f07f4bf",
            "SNLI dev",
        ),
        "test": Split(
            _SNLI,
            "snli_1.0/snli_1.0_test.jsonl",
            10_000,
            "1147550151ca8b16ddb31d8dc0e739a670a65f7c3e64aac5951eaeff103fb220",
        ),
    },
    "mnli": {
        "train": Split(_MNLI, "multinli_1.0/multinli_1.0_train.jsonl", 392_702),
        "dev": Split(_MNLI, "multinli_1.0/multinli_1.0_dev_matched.jsonl", 10_000),
    },
    "fever": {"train": Split(_FEVER, "nli_fever/train_fitems.jsonl", 208_346)},
    "anli-r1": _anli(
        1,
        16_946,
        1_000,
        dev="4d6a01499b91046be7aa9daf1d1e716261b0c08698962b23389477c8400064e2",
        test="11b257c63a3caa825b80ac86b6d895407c62616d56036482344344099e7d3fa5",
    ),
    "anli-r2": _anli(
        2,
        45_460,
        1_000,
        dev="7b90cd9c9cb7d8ff12bc31257a56bf219718704c5798faf3b295b9e94b14b889",
        test="804dbe173fbe08e6e069db8811016ebe5e065dfd1c47ed741dac6d8816f4fadc",
    ),
    "anli-r3": _anli(
        3,
        100_459,
        1_200,
        dev="42eca71392a3c90ee0dc83bb2cedb45165279f903a9c706bf11337be11c469bd",
        test="fe456c2935f71d7ffe49bd8d95c2b2355f7383f72423c3018fa40479992f0004",
    ),
    "chaos-snli": _chaos(
        "Chaos-SNLI",
        "snli",
        1_514,
        "99f9015ddda7d85f66a087452bc30d53974314fe27e7d589e2f41ad44bd509c1",
    ),
    "chaos-mnli": _chaos(
        "Chaos-MNLI",
        "mnli_m",
        1_599,
        "8eb49b589488e7b1a9ec95fb8a864bd50f0509b4f808eed0aed3f8167617664d",
    ),
    "chaos-alpha": _chaos(
        "Chaos-αNLI",
        "alphanli",
        1_532,
        "f55817ecc11a02ba3030cd7d2c567d23843456809020723abad53f4fde024c9e",
    ),
}

# Corpora beyond the paper's, with a few votes an item.

_Facts = tuple[int | None, str | None]
"""An official file's rows and checksum."""

_UNKNOWN = (None, None)
_SPLITS = ("train", "dev", "test")
_NOPE = (
    "https://raw.githubusercontent.com/nyu-mll/nope/"
    "e796528047fdc09a1d1e562b44addc893b10f50a/annotated_corpus/nli_corpus.main.jsonl"
)
_LEWIDI = (
    "https://raw.githubusercontent.com/Le-Wi-Di/le-wi-di.github.io/"
    "45d7b06e4c36b59472d6bdf9281f7f1e395eb0e0"
)
_LEWIDI_FOLDERS = {2023: "LeWiDi_2-2023/{}_dataset", 2025: "LeWiDi_3-2025/{}"}


def _published(title: str, url: str, facts: _Facts) -> Split:
    rows, sha256 = facts
    return Split(Download(url.rpartition("/")[2], url, sha256), None, rows, sha256, title)


def _unpublished(title: str, file: str, origin: str, facts: _Facts = _UNKNOWN) -> Split:
    rows, sha256 = facts
    return Split(Download(file, None, sha256, origin), None, rows, sha256, title)


def _lewidi(year: int, name: str, map: str | None = None, **known: _Facts) -> dict[str, Split]:
    splits = {}
    for split in _SPLITS:
        url = f"{_LEWIDI}/{_LEWIDI_FOLDERS[year].format(name)}/{name}_{split}.json"
        splits[split] = replace(
            _published(f"{name} {split}", url, known.get(split, _UNKNOWN)), map=map
        )
    return splits


def _lewidi_without_train(name: str, dev: _Facts) -> dict[str, Split]:
    """We have no address for its training set."""
    train = _unpublished(f"{name} train", f"{name}_train.json", "the LeWiDi 2025 shared task")
    return _lewidi(2025, name, dev=dev) | {"train": train}


def _dynasent(title: str, file: str, facts: _Facts) -> Split:
    origin = "its authors' release, DynaSent v1.1"
    split = _unpublished(f"DynaSent {title}", f"{file}.jsonl", origin, facts)
    return replace(split, columns="id=text_id")


def _dynasent_round(number: int, source: str, **known: _Facts) -> dict[str, Split]:
    return {
        split: _dynasent(
            f"round {number} {split}",
            f"dynasent-v1.1-round0{number}-{source}-{split}",
            known.get(split, _UNKNOWN),
        )
        for split in _SPLITS
    }


OTHER_TASKS: dict[str, dict[str, Split]] = {
    "nope": {
        "dev": replace(
            _published(
                "NOPE",
                _NOPE,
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
    "csc": _lewidi_without_train(
        "CSC",
        dev=(704, "e20b142573639c50640b2ab720d79d348005b174e36bc8332fbadbfd53160be5"),
    ),
    "mp": _lewidi_without_train(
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

CORPORA = PAPERS_CORPORA | OTHER_TASKS
