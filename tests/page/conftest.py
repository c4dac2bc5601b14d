"""Reports of each kind, and Chromium to read them in."""

from contextlib import chdir
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.commands import aeae, installed
from tests.files import jsonl, named, overconfident, probs_file
from tests.page.reports import AWKWARD, COUNTS, LABELS, LONG, NAME, PROBS, TEXTS
from tests.study import planted


@pytest.fixture(scope="session")
def sliced(tmp_path_factory):
    """Two gold sets, with slices, long labels and awkward names and texts."""
    with chdir(tmp_path_factory.mktemp("sliced")):
        items = [
            {
                "uid": at,
                "text": TEXTS.get(at, f"Plain text {at}."),
                "genre": ["news", "fiction", "letters"][at % 3],
                "votes": named(row, LABELS),
            }
            for at, row in enumerate(COUNTS)
        ]
        jsonl("all.jsonl", items)
        jsonl("some.jsonl", items[:40])
        probs_file(PROBS, LABELS, "sharp.jsonl")
        for seed in (1, 2):
            probs_file((PROBS + seed / 11) / (1 + seed), LABELS, f"mild{seed}.jsonl")
        golds = ["--gold", "All=all.jsonl", "--gold", "Some  of them=some.jsonl"]
        recipes = [f"{NAME}=sharp.jsonl", "β-VAE≥2=mild1.jsonl,mild2.jsonl"]
        flags = ["--by", "genre", "--gold-labels", ",".join(LABELS), "-o", "out"]
        aeae("report", *golds, *recipes, *flags).ok()
        return Path("out").absolute()


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """Pairs that could break a CSV file, under very long names."""
    with chdir(tmp_path_factory.mktemp("awkward")):
        counts, probs = overconfident(len(AWKWARD))
        items = [
            {"uid": at, "premise": f"P {at}", "hypothesis": text, "votes": named(counts[at])}
            for at, text in enumerate(AWKWARD)
        ]
        gold = f"{LONG}={jsonl('gold.jsonl', items)}"
        recipes = [
            f"{LONG}={probs_file(probs)}",
            f"b={probs_file((probs + 1) / 4, name='b.jsonl')}",
        ]
        aeae("report", "--gold", gold, "--gold", "gold.jsonl", *recipes, "-o", "out").ok()
        return Path("out").absolute()


@pytest.fixture(scope="session")
def study(tmp_path_factory, encoder_folder):
    changes = """
        local names = ['classical', 'adversarial', 'all'],
        conditions: [condition(names[x]) { x: x } for x in [0, 1, 2]],
        findings: true, curve: { axis: 'Share' }, contrasts: [['adversarial', 'classical']],
        evaluation: [
          { corpus: 'a.jsonl', name: '中文', count: 90 },
          { corpus: 'b.jsonl', name: '日本語', count: 60 },
        ],
    """
    with chdir(tmp_path_factory.mktemp("study")), pytest.MonkeyPatch.context() as patch:
        patch.setenv("AEAE_ENCODER", str(encoder_folder))
        for name in "ab":
            planted.gold(name)
        planted.report(changes, lambda _, condition, seed: len(condition) / 3 + seed / 10)
        return Path("out").absolute()


@pytest.fixture(params=["sliced", "study"])
def report(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session", autouse=True)
def browser_path():
    """First, so that no report is written for a test that will skip."""
    return installed("chromium", "google-chrome")


@pytest.fixture(scope="module")
def chromium(browser_path):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=browser_path)


@pytest.fixture
def opened(chromium):
    """Opens a report's page. No page may throw an error, or ask for anything but its own files."""
    contexts, faults, requests = [], [], []

    def open_page(folder, query="", **options):
        contexts.append(chromium.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto((folder / "index.html").as_uri() + query)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
    assert all(url.startswith(("file:", "data:", "blob:")) for url in requests)
