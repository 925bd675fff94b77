"""`doctor` and `link`."""

import json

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
