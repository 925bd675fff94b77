"""Lists the default keys, under the headings by which `?` shows them."""

from __future__ import annotations

from control_room.actions.headings import Heading

Rows = list[tuple[str, str, str]]
"""Each row has an id, its default keys and a description."""

PREFIX: Rows = [("prefix", "ctrl+\\", "Start a command; twice sends it to the pane")]

AFTER_PREFIX: dict[Heading, Rows] = {
    Heading.START: [
        ("help", "?", "List the keys"),
        ("palette", ":", "Search all actions"),
        ("reload", "l", "Reload the room's file"),
        ("detach", "d", "Detach, and leave the agents running"),
        ("stop", "q", "Stop the room"),
    ],
    Heading.ANSWER: [
        ("needs_you", "j", "Jump to the next thing that needs you"),
        ("approvals", "a", "Go to the inbox"),
        ("summary", "S", "Show the summary"),
        ("leftovers", "u", "Go to unfinished work"),
        ("notices", "w", "Read warnings and notices"),
    ],
    Heading.DIRECT: [
        ("message", "m", "Write a message"),
        ("tasks", "b", "Go to Tasks, the board"),
        ("channels", "c", "Go to Channels"),
        ("pause_agent", "P", "Pause or resume this agent's messages"),
    ],
    Heading.REVIEW: [
        ("changes", "v", "Review the agent's changes"),
        ("worktrees", "V", "List the branches and worktrees"),
        ("undo", "U", "Undo the last turn, after a preview"),
    ],
    Heading.AGENTS: [
        ("add", "n", "Add an agent"),
        ("restart", "r", "Restart the agent"),
        ("restart_fresh", "R", "Restart in a new conversation"),
        ("handoff", "none", "Hand the agent off to another CLI"),
        ("shell", "%", "Open your shell in the agent's folder"),
        ("cancel_turn", "C", "Cancel a headless agent's turn"),
        ("close", "x", "Close the agent"),
        ("spending", "$", "Show spending, and set budgets"),
        ("rules", "k", "List and revoke rules"),
    ],
    Heading.MOVE: [
        *((f"pane_{n}", str(n % 10), f"Go to pane {n}") for n in range(1, 11)),
        ("pane_left", "left", "Go to the pane on the left"),
        ("pane_right", "right", "Go to the pane on the right"),
        ("pane_up", "up", "Go to the pane above"),
        ("pane_down", "down", "Go to the pane below"),
        ("next_pane", "o, tab", "Go to the next pane"),
        ("previous_pane", "O, shift+tab", "Go to the previous pane"),
        ("next_page", "., pagedown", "Show the next page of panes"),
        ("previous_page", "comma, pageup", "Show the previous page of panes"),
        ("zoom", "z", "Zoom the pane, or restore it"),
        ("scroll", "[", "Scroll, search and copy"),
    ],
    Heading.ARRANGE: [
        ("layout", "space", "Change the layout"),
        ("promote", "M", "Make this the main pane"),
        ("split_left", "H, shift+left", "Move the pane's split left"),
        ("split_right", "L, shift+right", "Move the pane's split right"),
        ("split_up", "K, shift+up", "Move the pane's split up"),
        ("split_down", "J, shift+down", "Move the pane's split down"),
        ("even", "=", "Reset the sizes"),
        ("side", "s", "Hide or show the side panels"),
        ("side_wider", "<", "Widen the side panels"),
        ("side_narrower", ">", "Narrow the side panels"),
        ("theme", "T", "Change the theme"),
    ],
    Heading.HISTORY: [
        ("threads", "t", "Go to Threads"),
        ("search", "/", "Search the messages"),
        ("audit", "A", "Browse the audit log"),
        ("replay", "h", "Replay the room's history"),
    ],
    Heading.CONNECT: [
        ("next_room", "N", "Switch to another room"),
        ("web", "W", "Web page: show a sign-in link"),
        ("web_sign_out", "none", "Web page: sign every browser out"),
        ("pair", "i", "Pair a phone, or end a pairing"),
    ],
}
"""The keys of the table of actions are added to these."""

ELSEWHERE: dict[tuple[str, str], Rows] = {
    ("approvals", "In the inbox"): [
        ("approvals.approve", "y", "Approve"),
        ("approvals.deny", "n", "Deny"),
        ("approvals.reason", "r", "Deny with a reason"),
        ("approvals.edit", "e", "Edit, then approve"),
        ("approvals.editor", "E", "Edit in $EDITOR, then approve"),
        ("approvals.always", "a", "Approve, and keep a rule"),
        ("approvals.reply", "R", "Reply to the item's agent"),
        ("approvals.dismiss", "d", "Dismiss an item that is not a request"),
        *((f"approvals.action_{n}", str(n), f"Do the item's action {n}") for n in range(1, 5)),
    ],
    ("tasks", "In Tasks"): [
        ("tasks.add", "a", "Add a task"),
        ("tasks.edit", "e", "Edit the task"),
        ("tasks.assign", "s", "Assign the task, or unblock it"),
        ("tasks.drop", "d", "Drop the task"),
        ("tasks.done", "f", "Mark the task as done"),
    ],
    ("channels", "In Channels"): [
        ("channels.reply", "R", "Reply to the selected message"),
        ("channels.replay", "v", "Replay the moment of the selected message"),
        ("channels.pass", "y", "Pass a held message"),
        ("channels.drop", "n", "Drop a waiting message"),
        ("channels.edit", "e", "Edit a waiting message"),
        ("channels.redirect", "d", "Redirect a waiting message"),
        ("channels.resend", "s", "Send a failed message again"),
    ],
    ("threads", "In Threads"): [
        ("threads.reply", "R", "Reply to the agent, or in the thread"),
        ("threads.again", "e", "Edit a turn's input, and run it again"),
        ("threads.changes", "v", "Show a turn's changes, or undo it"),
        ("threads.reset", "S", "Reset the agent's session"),
    ],
    ("panel", "In any panel"): [
        ("panel.back", "escape", "Back to the pane"),
        ("panel.next", "tab", "Go to the next panel"),
        ("panel.open", "enter", "Read it in full"),
        ("panel.message", "m", "Write a message"),
        ("panel.search", "/", "Search the messages or the decisions"),
        ("panel.export", "x", "Export the thread or channel"),
        ("panel.help", "?", "List the keys"),
    ],
    ("panel", "Moving in a panel"): [
        ("panel.up", "up, k", "Up"),
        ("panel.down", "down, j", "Down"),
        ("panel.left", "left, h", "Previous item or channel"),
        ("panel.right", "right, l", "Next item or channel"),
        ("panel.page_up", "pageup", "A page up"),
        ("panel.page_down", "pagedown, space", "A page down"),
        ("panel.top", "home, g", "To the start"),
        ("panel.bottom", "end, G", "To the end"),
    ],
    ("changes", "In Changes"): [
        ("changes.comment", "c", "Comment on the line, or edit its comment"),
        ("changes.send", "S", "Send the comments, as one message"),
        ("changes.seen", "s", "Mark the file as seen, or as not seen"),
        ("changes.editor", "E", "Open the file in $EDITOR"),
        ("changes.check", "t", "Run the check, or read its output"),
        ("changes.turns", "u", "Show the turns, to undo some"),
        ("changes.merge", "M", "Merge the agent's commits"),
    ],
    ("turn", "In Changes, turn by turn"): [
        ("turn.undo", "u", "Undo this turn and all later ones"),
        ("turn.restore", "r", "Restore this file to before the turn"),
        ("turn.redo", "R", "Reverse the last undo"),
    ],
    ("copy", "Searching and copying in a pane"): [
        ("copy.leave", "q, escape, ctrl+c", "Back to the live screen"),
        ("copy.search_up", "/", "Search from the newest line up"),
        ("copy.search_down", "?", "Search from the oldest line down"),
        ("copy.next", "n", "To the next match"),
        ("copy.previous", "N", "To the previous match"),
        ("copy.select", "v, space", "Start or drop a selection"),
        ("copy.select_lines", "V", "Select whole lines"),
        ("copy.copy", "y, enter", "Copy the selection, or the line"),
    ],
    ("copy", "Scrolling in a pane"): [
        ("copy.up", "up, k", "Up"),
        ("copy.down", "down, j", "Down"),
        ("copy.page_up", "pageup, ctrl+b", "A page up"),
        ("copy.page_down", "pagedown, ctrl+f", "A page down"),
        ("copy.half_up", "ctrl+u", "Half a page up"),
        ("copy.half_down", "ctrl+d", "Half a page down"),
        ("copy.top", "g", "To the oldest line"),
        ("copy.bottom", "G", "To the newest line"),
        ("copy.left", "left, h", "Left"),
        ("copy.right", "right, l", "Right"),
        ("copy.word", "w", "To the next word"),
        ("copy.word_back", "b", "To the previous word"),
        ("copy.word_end", "e", "To the end of the word"),
        ("copy.line_start", "0, home", "To the start of the line"),
        ("copy.line_end", "$, end", "To the end of the line"),
    ],
    ("leftovers", "On unfinished work"): [
        ("leftovers.continue", "y", "Continue all of it"),
        ("leftovers.discard", "n", "Discard all of it"),
    ],
    ("dialog", "In a dialog"): [
        ("dialog.cancel", "escape", "Cancel"),
        ("dialog.submit", "ctrl+s", "Send, or approve the edit"),
        ("dialog.newline", "ctrl+j, shift+enter, alt+enter", "Start a new line"),
        ("dialog.editor", "ctrl+o", "Go on in $EDITOR"),
    ],
}
"""The other keys, by their context and their heading."""
