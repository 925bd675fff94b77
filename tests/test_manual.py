"""The manual's examples run, its links lead somewhere, and its commands are the real ones."""

import re
import subprocess
import textwrap
from pathlib import Path

import click
import pytest

from control_room.cli import root_command
from tests.support import clis, reference
from tests.support.site import bot

TOP = Path(__file__).parents[1]
PAGES = {page: page.read_text() for page in (TOP / "README.md", *sorted(TOP.glob("docs/*.md")))}
_FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


def examples(language, name=None):
    return [
        textwrap.dedent(text)
        for page, whole in PAGES.items()
        for kind, text in _FENCE.findall(whole)
        if kind == language and name in (None, page.name)
    ]


def every_command(group=None, path=()):
    for name, command in (group or root_command()).commands.items():
        yield (*path, name), command
        if isinstance(command, click.Group):
            yield from every_command(command, (*path, name))


@pytest.mark.parametrize("text", examples("yaml"), ids=lambda text: text.split(":")[0][:20])
def test_each_configuration_is_valid(text, tmp_path, monkeypatch, capsys):
    if not re.search(r"^agents:", text, re.MULTILINE):
        text += "agents:\n  Lead: {cli: claude}\n"
    (tmp_path / "agents.yaml").write_text(text)
    for variable in re.findall(r"\$\{(\w+)\}", text):
        monkeypatch.setenv(variable, "123456:a-secret-of-some-length")
    for variable in ("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path))
    root_command()(["check", "-f", str(tmp_path)], standalone_mode=False)
    said = capsys.readouterr()
    assert "is valid" in said.out, said.err


def test_each_command_that_is_named_exists_with_those_flags():
    known = dict(every_command())
    lines = [line for text in examples("sh") for line in text.splitlines()]
    spans = [
        span for text in PAGES.values() for span in re.findall(r"`([^`]+)`", _FENCE.sub("", text))
    ]
    for line in lines + spans:
        if not (found := re.search(r"(?:^|\()control-room (?!recording)([a-z][^|>#)]*)", line)):
            continue
        words = found[1].split()
        command = known.get(tuple(words[:2])) or known.get((words[0],))
        assert command, line
        flags = {flag for option in command.params for flag in option.opts + option.secondary_opts}
        unquoted = re.sub(r"'.*'|\".*\"", "", found[1])
        assert set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", unquoted)) <= flags | {"--help"}, line


def test_the_reference_says_what_the_commands_say():
    page = reference.PAGE.read_text()
    assert page == reference.renewed(page), "A command has changed. Run `make reference`."
    shown = [" ".join(path) for path, command in every_command() if not command.hidden]
    assert [name for name in shown if f"- `{name}" not in page] == []


def test_each_file_that_the_architecture_names_exists():
    named = re.findall(r"`([\w/]+/\w+\.py)`", (TOP / "docs/architecture.md").read_text())
    assert named
    assert [
        n for n in named if not any((top / n).exists() for top in (TOP, TOP / "control_room"))
    ] == []


def test_each_link_leads_somewhere():
    def anchors(text):
        titles = re.findall(r"^#+ (.*)", _FENCE.sub("", text), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}

    broken = []
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / file).resolve() if file else page
            if not target.exists() or (anchor and anchor not in anchors(PAGES[target])):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert not broken
    assert all(f"(docs/{page.name})" in PAGES[TOP / "README.md"] for page in list(PAGES)[1:])


def test_the_first_run_of_the_readme(site):
    (site.top / "claude").symlink_to("/bin/cat")
    (site.project / "your-project").mkdir()
    site.env["PATH"] = f"{site.top}:{site.env['PATH'].split(':')[0]}"
    (script,) = [text for text in examples("sh", "README.md") if "cd your-project" in text]
    site.command = ["/bin/sh", "-ec"]
    screen = site.open(script, cols=80, rows=24)
    for question in ("Set up a team in", "Use the starter rules?"):
        screen.until(question)
        screen.send("\r")
    screen.until("· claude")
    assert not site.warnings()


def test_the_command_lines_and_the_sdk_example_run(site):
    """`init`, `demo` and the examples for HTTP, MCP and transports have tests of their own."""
    clis.need("node")
    site.up(
        {"Alice": bot("--osc"), "Bob": bot("--osc")}, http={"names": ["workstation.example.ts.net"]}
    )
    lines = [line for text in examples("sh") for line in text.splitlines()]
    lines = [line for line in lines if re.match(r"control-room (?!init|demo)[a-z]", line)]
    (in_a_pane,) = [text for text in examples("sh", "relay.md") if "AGENT_RELAY_OUTBOX" in text]
    site.call("send", to="Alice", text=f"!do {in_a_pane}")
    site.until(lambda: "[thread:auth]: Is the login page ready?" in str(site.heard("Bob")))

    (site.project / "node_modules").symlink_to(clis.MODULES)
    (script,) = examples("js", "relay.md")
    (site.project / "ask.mjs").write_text(f"{script}\nconsole.log(response); process.exit();")
    with subprocess.Popen(
        ["node", "ask.mjs"], cwd=site.project, env=site.env, stdout=subprocess.PIPE
    ) as asking:
        site.wait_message(from_="CI", status="delivered")
        (site.outbox("Bob") / "answer").write_text("TO: CI\n\nShip it")
        assert b"Ship it" in asking.communicate(timeout=30)[0]

    assert len(lines) > 3
    for line in lines:
        subprocess.run(line, shell=True, cwd=site.project, env=site.env, check=True)
