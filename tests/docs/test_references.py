"""What the manual names exists: pages, headings, commands, options and scripts."""

import re
import shlex
import tomllib

import click
import pytest

from pathotyper.cli import main
from pathotyper.server.tasks.queues import QUEUES
from tests.support.manual import FENCED, PAGES, ROOT, commands

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}


def links(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / target).resolve() if target else page, anchor


def resolve(words):
    """The command that the first words name, and the other words."""
    command = main
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        command, words = command.commands[words[0]], words[1:]
    return command, words


def options_of(command):
    own = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
    return own.union({"--help"}, *map(options_of, getattr(command, "commands", {}).values()))


@each_page
def test_links_lead_to_a_file_and_its_heading(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), target.name


def test_every_page_and_picture_is_linked_to():
    for index in (ROOT / "README.md", ROOT / "docs/README.md"):
        assert set(ROOT.glob("docs/*.md")) <= {index, *(target for target, _ in links(index))}
    assert set(ROOT.glob("docs/images/*")) <= {target for p in PAGES for target, _ in links(p)}


@pytest.mark.parametrize(("contract", "heading"), [(0, "The packages"), (1, "The server")])
def test_the_architecture_lists_the_layers_that_are_enforced(contract, heading):
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    layers = settings["tool"]["importlinter"]["contracts"][contract]["layers"]
    section = prose(ROOT / "docs/architecture.md").split(f"## {heading}\n")[1].split("\n## ")[0]
    rows = re.findall(r"(?m)^\| (`.*?`) \|", section)
    assert [row.replace("`", "").replace(",", " |") for row in rows] == layers


def test_the_architecture_names_folders_and_modules_that_exist():
    package = ROOT / "services/pathotyper"
    paths = re.findall(r"`([\w/]+/(?:\w+\.py)?)`", prose(ROOT / "docs/architecture.md"))
    assert len(paths) > 10
    for path in paths:
        assert any((base / path).exists() for base in (ROOT, package, package / "server")), path


def test_the_services_page_gives_each_queue_its_tasks():
    text = prose(ROOT / "services/README.md")
    rows = re.findall(r"\| `pathotyper\.(\w+)` \| (.*) \|", text)
    listed = {queue: tuple(re.findall(r"`(\w+)`", tasks)) for queue, tasks in rows}
    assert listed == QUEUES


@each_page
def test_shell_examples_parse(page, monkeypatch):
    monkeypatch.setattr(click.Path, "convert", lambda self, value, *_: value)
    for words in commands(page):
        command, arguments = resolve([word.replace("$service", "nuclei") for word in words])
        command.make_context(shlex.join(words), arguments)


@each_page
def test_commands_and_options_in_sentences_exist(page):
    for code in re.findall(r"`([^`]+)`", prose(page)):
        words = code.removeprefix("pathotyper ").split()
        if code.startswith(("pathotyper ", "--")) or (words[1:] and words[0] in main.commands):
            command, arguments = resolve(words)
            named = {word for word in arguments if re.fullmatch(r"--[a-z-]+", word)}
            assert named <= options_of(command), code


@each_page
def test_scripts_and_tests_that_are_named_exist(page):
    text = page.read_text(encoding="utf-8")
    modules = re.findall(r"python -m ((?:benchmarks|scripts)\.\w+)", text)
    text = re.sub(r"kubectl .* deploy/", "", text)  # a Deployment, and no folder
    paths = re.findall(
        r"(?<![\w/])(?:benchmarks|scripts|tests|tools|deploy|k8s|\.ci)/[\w./-]*\w", text
    )
    for path in (*paths, *(f"{name.replace('.', '/')}.py" for name in modules)):
        assert (ROOT / path).exists()
