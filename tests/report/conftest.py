import subprocess
from contextlib import ExitStack

import pytest
from rig.browser import watched_page
from rig.report import Lake


@pytest.fixture
def visit(browser):
    with ExitStack() as pages:
        yield lambda file, route="", **options: pages.enter_context(
            watched_page(browser, file.as_uri() + route, **options)
        )


@pytest.fixture(scope="session")
def demo(root, binaries, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "shop"
    subprocess.run([root / "examples/demo.sh", binaries / "lakegate", folder], check=True)
    return folder / "report.html"


@pytest.fixture
def lake(binaries, tmp_path):
    return Lake(binaries, tmp_path)
