"""Addresses, checksums and official sizes."""

from aeae.corpora.other_tasks import OTHER_TASKS
from aeae.corpora.splits import Download, Split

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


def _chaos(name: str, rows: int, sha256: str) -> dict[str, Split]:
    file = f"chaosNLI_{name}.jsonl"
    return {"dev": Split(Download(file, f"{_CHAOS}/{file}", sha256), None, rows, sha256)}


PAPERS_CORPORA: dict[str, dict[str, Split]] = {
    "snli": {
        "train": Split(_SNLI, "snli_1.0/snli_1.0_train.jsonl", 550_152),
        "dev": Split(
            _SNLI,
            "snli_1.0/snli_1.0_dev.jsonl",
            10_000,
            "9c03faff70182ef086ebfeed2cffbabb5fcc6a84a8b3314decbbb5b01f07f4bf",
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
        "snli", 1_514, "99f9015ddda7d85f66a087452bc30d53974314fe27e7d589e2f41ad44bd509c1"
    ),
    "chaos-mnli": _chaos(
        "mnli_m", 1_599, "8eb49b589488e7b1a9ec95fb8a864bd50f0509b4f808eed0aed3f8167617664d"
    ),
    "chaos-alpha": _chaos(
        "alphanli", 1_532, "f55817ecc11a02ba3030cd7d2c567d23843456809020723abad53f4fde024c9e"
    ),
}

CORPORA = PAPERS_CORPORA | OTHER_TASKS
