# A team for working on Control Room itself. `control-room` in this folder starts it.
# Copy the file into a project of your own, or let `control-room init` write one.

agents:
  Lead:
    cli: claude                # Or codex, gemini, or the name of any other program.
    role: >-                   # Added to what the agent is told about the room.
      Plan each change, hand the work to Builder, and have Reviewer check it
      before you report to the operator.
    channels: [dev]            # Everyone is also in #general.
    # task: Add a --quiet flag.   # A first message, sent once. Without one, the agent waits.

  Builder:
    cli: claude
    role: Make the changes that Lead asks for, with tests. `make check` must pass.
    # worktree: true           # A checkout and branch of its own, which you review and merge.
    channels: [dev]

  Reviewer:
    cli: claude
    role: Read the diff, run the tests, and say plainly what must be fixed.
    channels: [dev]

  Shell:
    command: exec "${SHELL:-sh}"   # With no cli, a plain pane: messages are never typed into it.

permissions:                   # What these rules leave open comes to you.
  allow: ["Read(**)", "Bash(git status *)", "Bash(git diff *)", "Bash(make check)"]
  ask: ["Bash(git push *)"]

layout: grid                   # Or main, or single.
