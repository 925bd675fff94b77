"""Reviewing and merging an agent's work from a phone."""

from pathlib import Path

from playwright.sync_api import expect

from tests.server.web.browser import button, tap, visit
from tests.support.repository import commit, git, repository
from tests.support.site import bot


def test_a_diff_is_read_commented_on_and_merged(browser, site):

    repository(site)
    site.up({"Dev": bot("--osc", worktree=True)}, http={}, worktrees={"check": "test -e app.py"})
    folder = Path(site.call("worktrees")[0]["path"])
    commit(site, folder, "app.py", "one\n<img src=x>\u202e\nthree\n")
    site.call("send", to="Dev", text="Go on.")
    page = visit(browser, site)
    page.get_by_role("link", name="See its changes").tap()
    expect(page.locator(".line.added")).to_have_text("2+<img src=x>⟨U+202E⟩")
    button(page, "Comment on line 2").last.tap()
    page.get_by_label("Your comment").fill("No markup.")
    page.keyboard.press("Escape")
    expect(page.locator(".remark")).to_contain_text("not sentNo markup.")
    tap(page, "Send 1 comment")
    assert "app.py:2" in site.wait_message(to="Dev", thread="review")["body"]
    expect(page.locator(".remark.sent")).to_be_visible()
    button(page, "Seen").tap()
    expect(page.locator("details.file summary")).to_contain_text("✓ app.py")

    tap(page, "Merge…")
    form = page.get_by_role("dialog", name="Merge room/Dev into main?")
    for text in ("1 commit", "Change app.py", "test -e app.py", "No conflicts."):
        expect(form).to_contain_text(text)
    commit(site, folder, "late.py", "unseen\n")
    tap(form, "Merge")
    expect(form.get_by_role("alert")).not_to_be_empty()
    assert not (site.project / "late.py").exists()
    button(form, "Cancel").tap()

    commit(site, site.project, "app.py", "one\nmine\nthree\n")
    tap(page, "Merge…")
    expect(form).to_contain_text("It conflicts in app.py.")
    expect(button(form, "Merge")).to_have_count(0)
    tap(form, "Give Dev the job")
    site.until(lambda: len(site.messages(to="Dev", thread="review")) == 2)
    git(site, site.project, "reset", "--hard", "HEAD~1")
    tap(page, "Merge…")
    form.get_by_label("Squash").check()
    form.get_by_label("Message").fill("Add the cart")
    tap(form, "Merge")
    expect(page.get_by_text("Nothing has changed.")).to_be_visible()
    assert git(site, site.project, "log", "-1", "--format=%s") == "Add the cart\n"
