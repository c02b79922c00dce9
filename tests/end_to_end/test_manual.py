"""The manual's examples run, and its links resolve."""

import re
import shlex
import subprocess
import sys

import pytest

import fxplugins
from helpers.commands import ROOT, run_command

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def find_code_blocks(page, language):
    blocks = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert blocks
    return blocks


@pytest.fixture
def show_wav(wav, tmp_path):
    return wav.copy(tmp_path / "show.wav")


@pytest.mark.parametrize("page", ["README.md", "docs/python-api.md"])
def test_python_examples_run(page, show_wav):
    code = "\n".join(find_code_blocks(page, "python"))
    process = subprocess.run(
        [sys.executable, "-c", code], cwd=show_wav.parent, capture_output=True, text=True, check=True
    )
    assert "applause" in process.stdout


def test_output_policy_example_runs(show_wav):
    subprocess.run(
        [sys.executable, "-c", *find_code_blocks("docs/outputs.md", "python")], cwd=show_wav.parent, check=True
    )
    assert re.fullmatch(r"[1-9] events\n", (show_wav.parent / "notes.txt").read_text())


def test_command_examples_run(show_wav):
    for line in "".join(find_code_blocks("docs/commands.md", "sh")).splitlines():
        run_command(*shlex.split(line)[1:], cwd=show_wav.parent)
    assert "applause" in (show_wav.parent / "show.csv").read_text()
    assert "applause" in (show_wav.parent / "labels/show.txt").read_text()
    assert (show_wav.parent / "laughter.png").exists()


def test_manual_names_every_command_and_format():
    registry = fxplugins.Registry()
    commands, formats = ((ROOT / f"docs/{page}.md").read_text("utf-8") for page in ("commands", "formats"))
    assert [name for name in registry.commands if f"`{name}" not in commands] == []
    assert [name for name in registry.writers if f"`{name}`" not in formats] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_link_targets_exist(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
