"""`doctor` and `link`."""

import json

from control_room.agents.versions import too_old
from control_room.config.schema import schema
from control_room.vendors import BUILT_IN, CLIS
from tests.support.clis import MODULES, use_claude, use_codex, use_gemini


def test_the_tested_versions_are_the_pinned_ones():
    pinned = json.loads((MODULES.parent / "package.json").read_text())["dependencies"]
    assert tuple(spec.name for spec in CLIS.values()) == BUILT_IN
    for spec in filter(lambda spec: spec.program, CLIS.values()):
        assert pinned[spec.install.split()[-1]] == spec.tested


def test_doctor_names_what_would_silence_the_hooks_of_each_cli(site):
    use_claude(site, [])
    use_codex(site, [], "features.hooks = false")
    use_gemini(site, [], linked=False)
    (site.project / ".claude").mkdir()
    (site.project / ".claude" / "settings.json").write_text('{"disableAllHooks": true}')
    (site.project / ".gemini").mkdir()
    (site.project / ".gemini" / "settings.json").write_text(
        '{"hooksConfig": {"enabled": false}} // for now'
    )
    assert "Add --yes" in site.run("link", "gemini", status=2).stderr

    found = {finding["cli"]: finding for finding in site.json("doctor", status=1)}
    assert all(found[cli]["version"] == CLIS[cli].tested for cli in ("claude", "codex", "gemini"))
    assert "disableAllHooks in" in str(found["claude"]["problems"])
    assert "turned off" in str(found["codex"]["problems"])
    unlinked, disabled = found["gemini"]["problems"]
    assert "control-room link gemini" in unlinked
    assert "hooksConfig.enabled is false" in disabled


def test_an_absent_or_untested_cli_is_no_failure(site):
    program = site.top / "claude"
    program.write_text("#!/bin/sh\necho '9.0.1 (Claude Code)'\n")
    program.chmod(0o755)
    said = site.run("doctor", env={"PATH": str(site.top)}).stdout
    assert "claude: ready, version 9.0.1" in said
    assert "This version is untested" in said
    assert "codex: absent\n  Not installed. To get it: npm install -g @openai/codex" in said


def test_a_cli_that_is_too_old_is_reported_with_its_fix_until_it_is_upgraded(site):
    package = site.top / "node_modules/@openai/codex"
    (package / "bin").mkdir(parents=True)
    (package / "package.json").write_text('{"version": "0.99.0"}')
    program = package / "bin/codex"
    program.write_text('#!/bin/sh\necho "codex-cli 0.99.0"\n')
    program.chmod(0o755)
    (site.top / "codex").symlink_to(program)
    site.env["PATH"] = f"{site.top}:/usr/bin:/bin"
    fix = f"npm install -g @openai/codex@{CLIS['codex'].tested}"
    assert fix in site.run("doctor", status=1).stdout

    site.up({"Bob": {"cli": "codex"}})
    site.until(lambda: "Codex CLI 0.99.0 is too old" in site.warnings())
    assert fix in site.warnings()
    (package / "package.json").write_text('{"version": "1.0.0"}')
    site.call("restart", agent="Bob")
    site.until(lambda: "too old" not in site.warnings())


def test_the_manual_and_the_schema_name_every_cli():
    page = (MODULES.parents[2] / "docs/agents.md").read_text()
    agent = schema({})["properties"]["agents"]["additionalProperties"]
    for spec in CLIS.values():
        assert f"\n| `{spec.name}`" in page
        assert not spec.tested or f"| {spec.title} {spec.tested} |" in page
        assert spec.name in agent["properties"]["cli"]["examples"]
        assert not too_old(spec, spec.tested)
