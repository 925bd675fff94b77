"""The real Claude Code as a client from outside. For panes, see tests/agents/test_three_clis.py."""

from tests.agents.scripts import room_tool, rule
from tests.support.clis import saw, use_claude
from tests.support.outer import Outer
from tests.support.pages import blocks
from tests.support.site import bot


def test_claude_code_outside_the_room_joins_a_channel(site):
    """Offline, Claude Code turns channels off and drops what it is sent. Nothing may be lost."""
    steps = room_tool("claude", "inbox"), room_tool("claude", "reply", text="from outside")
    model = use_claude(site, [rule("read your mail", *steps, {"text": "Sent."})])
    site.up({"Bot": bot(channels=["dev"])})
    example, _ = blocks("mcp.md", "sh")
    claude = Outer(
        ["sh", "-ec", f"{example.strip()} --permission-mode=default"], site.env, site.project
    )
    site.cleanup.callback(claude.close)
    claude.until("Channels are not currently available")
    claude.until(lambda: [c for c in site.call("status")["clients"] if c["connected"]])

    id = site.call("send", to="#dev", text="anyone there?")["ids"][-1]
    assert "has not confirmed" in site.wait_message(id=id, status="delivering")["reason"]
    claude.send("\x1b[200~read your mail\x1b[201~\r")
    claude.until("Sent.")
    assert saw(model, "anyone there?")
    assert site.messages(id=id)[0]["status"] == "delivered"
    assert site.wait_message(body="from outside", to="Bot")["from"] == "mcp-dev"
