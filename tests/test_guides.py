"""The tutorial and the how-tos, followed word by word in an empty folder."""

import os
import re
import subprocess

import pytest
from rig.pages import ROOT, blocks

GUIDES = [ROOT / "docs/tutorial.md", *sorted(ROOT.glob("docs/how-to/*.md"))]


def steps(transcript):
    """Each command, with the lines that are shown below it."""
    chunks = re.split(r"^\$ ", transcript, flags=re.MULTILINE)[1:]
    return [(command, shown) for command, *shown in map(str.splitlines, chunks)]


def agrees(shown, printed):
    """Blanks do not count, and `…` stands for any text: within a line, or as a line for any lines."""

    def pattern(line):
        return r"(.*\n)*?" if line == "…" else ".*".join(map(re.escape, line.split("…"))) + r"\n"

    def squeezed(lines):
        return [" ".join(line.split()) for line in lines if line.strip()]

    text = "".join(f"{line}\n" for line in squeezed(printed.splitlines()))
    return re.fullmatch("".join(map(pattern, squeezed(shown))), text) is not None


@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.stem)
def test_a_guide_shows_what_its_commands_print(binaries, tmp_path, guide):
    environment = {"PATH": f"{binaries.resolve()}{os.pathsep}{os.environ['PATH']}", "LAKEGATE_ACTOR": "you"}
    for block in blocks(guide.read_text()):
        action, _, name = block.marker.partition(": ")
        if action in ("file", "append"):
            with (tmp_path / name).open("w" if action == "file" else "a") as file:
                file.write(block.text)
        for command, shown in steps(block.text) if block.language == "console" else []:
            ran = subprocess.run(
                ["bash", "-c", f"exec 2>&1; {command}"],
                cwd=tmp_path,
                env=environment,
                text=True,
                stdout=subprocess.PIPE,
            )
            # Status 1 is a verdict on the data.
            assert ran.returncode in (0, 1), f"$ {command}\n{ran.stdout}"
            assert agrees(shown, ran.stdout), f"$ {command}\n{ran.stdout}"


def test_another_output_would_be_found():
    assert agrees(["a  …z", "…", "d"], "a bz\nb\nc\nd\n")
    assert not agrees(["a", "d"], "a\nb\nd\n")
    assert not agrees([], "a\n")
