"""The docs' links resolve, their commands parse, and the local ones run. CONTRIBUTING.md has the markers."""

import os
import re
import subprocess

import duckdb
import pytest
from rig import scratch
from rig.loopback import Reply, receiving
from rig.pages import FENCED, PAGES, ROOT, blocks, calls, help_texts, shell_lines
from rig.waiting import eventually

ONLY_PARSED = re.compile(r"#.*needs (AWS|a server)$")
REACHES_OUT = re.compile(r"\w://|\b(aws|cargo|curl|make|sam) ")


@pytest.fixture(scope="module")
def environment(binaries):
    with receiving(Reply(403)) as (url, requests):
        yield {
            "PATH": f"{binaries.resolve()}{os.pathsep}{os.environ['PATH']}",
            "AWS_ENDPOINT_URL": url,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }
    assert requests == [], "an example called AWS"


@pytest.fixture
def refusals(environment, tmp_path):
    """What the parser says against lines of shell. It reaches `--help` only if all before that is right."""

    def refusals(lines):
        found = {}
        for arguments in {tuple(call) for line in lines for call in calls(line)}:
            command = ["lakegate", *arguments, "--help"]
            ran = subprocess.run(command, cwd=tmp_path, env=environment, text=True, capture_output=True)
            is_placeholder = re.match(
                r"error: (invalid value|unrecognized subcommand) '[A-Z]{2,}", ran.stderr
            )
            if "Usage:" not in ran.stdout and not is_placeholder:
                found[" ".join(arguments)] = ran.stderr
        return found

    return refusals


def mentions(page):
    inline = re.findall(r"`(lakegate\s[^`]*)`", FENCED.sub("", page))
    fenced = [line for block in blocks(page) for line in shell_lines(block.text)]
    is_command = re.compile(r"(^|[|&;$(:=]\S* )lakegate [a-z-]").search
    return [re.sub(r"\[(.*?)…?\]", r"\1", span) for span in inline] + list(filter(is_command, fenced))


def has_commands(block):
    is_run = block.language == "sh" and not block.marker.startswith("not run: ")
    return is_run and any(calls(line) for line in shell_lines(block.text))


def follow(page, folder, environment):
    """Does what a reader of the page would. Gives the number of lines that it ran."""
    count = 0
    for block in blocks(page.read_text()):
        if block.marker.startswith("file: "):
            scratch.write(folder, {block.marker.removeprefix("file: "): block.text})
        for line in shell_lines(block.text) if has_commands(block) else []:
            if not ONLY_PARSED.search(line):
                assert not REACHES_OUT.search(line), f"mark this as not to be run: {line}"
                (watch if any("--watch" in call for call in calls(line)) else run)(line, folder, environment)
                count += 1
    return count


def run(line, folder, environment):
    command = ["bash", "-o", "pipefail", "-c", line]
    ran = subprocess.run(
        command, cwd=folder, env=environment, input="", text=True, capture_output=True, timeout=120
    )
    # Status 1 is a verdict on the data.
    assert ran.returncode in ((0, 1) if calls(line) else (0,)), f"{line}\n{ran.stdout}{ran.stderr}"


def watch(line, folder, environment):
    log = folder.parent / "watch.log"
    with log.open("w") as output:
        watcher = subprocess.Popen(["bash", "-c", f"exec {line}"], cwd=folder, env=environment, stdout=output)
    try:
        eventually(lambda: log.read_text() or watcher.poll() is not None, "a first result")
        assert watcher.poll() is None, line
    finally:
        watcher.kill()
        watcher.wait()


def links(page):
    prose = re.sub(r"`[^`]*`", "", FENCED.sub("", page.read_text()))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose) if not re.match(r"\w+:", link)]


def anchors(page):
    """The ids that GitHub gives to the headings."""
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    def resolves(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    return [link for link in links(page) if not resolves(link)]


@pytest.mark.parametrize(
    "page",
    sorted({*PAGES, *ROOT.glob("*.md"), *ROOT.glob("crates/**/*.md"), *ROOT.glob("infra/**/*.md")}),
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_the_links_of_a_page_resolve(page):
    assert broken_links(page) == []


def test_a_broken_link_would_be_found(tmp_path):
    page = "# A\n[1](#a) [2](#b) [`3`](b.md#tablename-keys) [4](b.md#c) ![5](c.png) [6](https://example.com)"
    scratch.write(tmp_path, {"a.md": page, "b.md": "## `[table.NAME]` keys\n```sh\n# c\n```\n"})
    assert broken_links(tmp_path / "a.md") == ["#b", "b.md#c", "c.png"]


def test_each_page_is_in_the_index():
    index = ROOT / "docs/README.md"
    listed = {(index.parent / link.partition("#")[0]).resolve() for link in links(index)}
    assert set(PAGES) - listed == {index}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_of_a_page_parse(refusals, page):
    assert refusals(mentions(page.read_text())) == {}


def test_a_wrong_command_or_flag_would_be_found(refusals):
    page = "`lakegate chek a`\n```sh\nA=1 lakegate run --wach # x\ncat a | lakegate lineage imports -\n```\n"
    assert set(refusals(mentions(page))) == {"chek a", "run --wach", "lineage imports -"}


def test_each_help_has_examples_that_parse(binaries, refusals):
    for command, text in help_texts(binaries / "lakegate").items():
        examples = re.split(r"\nExamples?:\n", text)[-1].partition("\n\n")[0]
        # Two spaces part a command from what is said about it.
        lines = [line.partition("  ")[0] for line in shell_lines(examples)]
        assert "\nExample" in text, command
        assert refusals(lines) == {}


def test_each_command_is_in_the_table_of_commands(binaries):
    rows = re.findall(r"^\| (`.*?) \| ", (ROOT / "docs/commands.md").read_text(), re.MULTILINE)
    words = set(re.findall(r"[a-z-]+", " ".join(rows)))
    assert [name for name in help_texts(binaries / "lakegate") if set(name.split()[1:]) - words] == []


def test_the_walkthrough_in_the_readme_ends_with_curated_records(environment, tmp_path):
    folder = tmp_path / "work"
    scratch.write(folder, {"orders.csv": scratch.ORDERS})
    follow(ROOT / "README.md", folder, environment)
    curated = duckdb.sql(f"SELECT order_id FROM '{folder}/lake/curated/orders/**/*.parquet' ORDER BY 1")
    assert curated.fetchall() == [(1,), (2,), (3,)]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES[1:] if any(map(has_commands, blocks(page.read_text())))],
    ids=lambda page: page.name,
)
def test_the_local_examples_of_a_page_run(environment, tmp_path, page):
    folder = tmp_path / "work"
    for checkout in (folder, tmp_path / "main"):
        scratch.write(checkout, scratch.FILES | scratch.MORE_FILES.get(page.name, {}))
    run("lakegate run", folder, environment)
    assert follow(page, folder, environment) > 0
