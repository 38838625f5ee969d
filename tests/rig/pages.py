"""The examples in the README, in the docs and in the help texts."""

import collections
import functools
import re
import shlex
import subprocess
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

FENCED = re.compile(r"(?:<!-- ([^\n]*) -->\n)? *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
# shlex alone cannot tell the operator `;` from the argument `';'`.
TOKEN = re.compile(r"""([|&;<>()]+)|((?:'[^']*'|"(?:\\.|[^"\\])*"|[^\s|&;<>()])+)""")
Block = collections.namedtuple("Block", "marker language text")


def blocks(page):
    return [Block(marker, language, textwrap.dedent(text)) for marker, language, text in FENCED.findall(page)]


def shell_lines(text):
    return [line.strip() for line in text.replace("\\\n", "").splitlines() if line.strip()]


def calls(line):
    """The arguments of each `lakegate` in a line of shell."""
    if "lakegate" not in line:
        # Another program's line may end inside quotes.
        return []
    commands = [[]]
    for operator, word in TOKEN.findall(re.sub(r"\$\(.*?\)", "FILE", line)):
        if word.startswith("#"):
            break
        if operator:
            commands.append([])
        elif commands[-1] or not re.fullmatch(r"\w+=.*|\$|until|if|!|script:", word):
            commands[-1] += shlex.split(word)
    return [words[1:] for words in commands if words[:1] == ["lakegate"]]


@functools.cache
def help_texts(binary, *command):
    """The help of `command` and of all that are below it, by their names."""
    text = subprocess.check_output([binary, *command, "--help"], env={"COLUMNS": "110"}, text=True)
    texts = {" ".join(["lakegate", *command]): text}
    listed = text.partition("\nCommands:\n")[2].partition("\n\n")[0]
    if not command:
        listed = text.partition("\nOptions:\n")[0]
    for name in re.findall(r"^  (\S+)", listed, re.MULTILINE):
        if name != "help":
            texts |= help_texts(binary, *command, name)
    return texts
