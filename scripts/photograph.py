"""Take a picture of the top of a report, down to its first table: `photograph.py PAGE PNG`."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

WIDTH = 960


def photograph(report: Path, picture: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 1}, device_scale_factor=1.5)
        page.goto(report.absolute().as_uri())
        bottom = page.locator("table").first.evaluate("one => one.getBoundingClientRect().bottom")
        page.set_viewport_size({"width": WIDTH, "height": round(bottom) + 20})
        page.screenshot(path=picture)


if __name__ == "__main__":
    photograph(*map(Path, sys.argv[1:]))
