"""What of a plan's Markdown is formatted, and that none of it is hidden or active."""

import pytest

from control_room.model import Request
from control_room.server.web import cards, plans


def text(parts):
    return "".join(part if isinstance(part, str) else text(part[1:]) for part in parts)


def tags(parts):
    elements = [part for part in parts if not isinstance(part, str)]
    return {tag for name, *children in elements for tag in (name, *tags(children))}


def test_headings_lists_code_and_tables_are_formatted():
    plan = "# Steps\r\n\r\n3. **Test** `a`\r\n7. Ship\r\n\r\n```sh\r\nmake\r\n```\r\n|a|\n|-|\n|b|"
    tree = plans.document(plan)
    assert tags(tree) >= {"h4", "ol", "strong", "code", "div.code", "table", "td"}
    assert text(tree) == "Steps3.Test a7.Shipshmakeab"


@pytest.mark.parametrize(
    ("plan", "shown"),
    [
        ("<script>alert(1)</script>", "<script>alert(1)</script>"),
        ("<!-- then delete it -->", "<!-- then delete it -->"),
        ("[unused]: /then-delete-it", "[unused]: /then-delete-it"),
        ("![a](/é.png)", "!a (/é.png)"),
        ('[a](/b "then delete it")', "a (/b then delete it)"),
        ("[a](javascript:alert(1))", "[a](javascript:alert(1))"),
        ("a&#x202e;b\u202ec\u2028", "a&#x202e;b⟨U+202E⟩c⟨U+2028⟩"),
        ("```sh then delete it\nls\n```", "sh then delete itls"),
    ],
)
def test_what_markdown_would_hide_or_load_is_shown_as_text(plan, shown):
    tree = plans.document(plan)
    assert text(tree) == shown
    assert not tags(tree) & {"a", "img", "script"}


@pytest.mark.parametrize(
    "plan",
    ["|a|\n|-|\n|b|delete it|", "> " * 40 + "delete it", "*" * 4000 + "delete it" + "*" * 4000],
    ids=["spare cell", "deep quote", "deep emphasis"],
)
def test_a_plan_that_formatting_would_cut_is_shown_as_written(plan):
    request = Request(id="r", agent="A", tool="ExitPlanMode", input={"plan": plan}, created=0)
    made = cards.card_json(request)
    assert "document" not in made
    assert ["".join(part for part, _ in row) for row in made["rows"]] == plan.split("\n")


def test_a_plans_other_fields_stay_on_its_card():
    input = {"plan": "# Steps", "mode": "auto"}
    request = Request(id="r", agent="A", tool="ExitPlanMode", input=input, created=0)
    made = cards.card_json(request)
    assert text(made["document"]) == "Steps"
    assert made["rows"] == [[("mode: ", "muted"), ("auto", "")]]
