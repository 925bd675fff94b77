"""Decides how an agent's code may run outside its turns: as it is, confined, or after asking."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from control_room.agents.confined_command import confined_command
from control_room.agents.ports import Ports
from control_room.agents.profile import Launch
from control_room.agents.roster import Roster
from control_room.agents.sandbox.limits import prepare_limits
from control_room.base import workers
from control_room.base.errors import RoomError
from control_room.base.paths import RoomPaths
from control_room.config.current import CurrentSettings
from control_room.config.sandbox import SandboxSettings
from control_room.git.run import ask
from control_room.git.state import some
from control_room.model import Decision
from control_room.permissions.gate import Gate
from control_room.room.worktrees.manager import WorktreeManager

Say = Callable[[str], None]
_WAITING = "Waiting for approval, in the inbox or with `control-room pending`."


@dataclass
class Confiner:
    paths: RoomPaths
    settings: CurrentSettings
    roster: Roster
    worktrees: WorktreeManager
    gate: Gate
    ports: Ports
    environment: Callable[[], Mapping[str, str]]

    def is_sandboxed(self, name: str) -> bool:
        """Return whether an agent's files were written under `sandbox:`, even after its release.

        Those from a linked room count too, since that room is not trusted to run code here.
        """
        if self.worktrees.linked.find(name):
            return True
        agent, tree = self.roster.find(name), self.worktrees.trees.get(name)
        if agent:
            return bool(agent.confinement.limits or self._sandbox(name))
        return tree is not None and tree.sandboxed

    async def launch(self, name: str, line: str, folder: Path, say: Say) -> tuple[Launch, bool]:
        """Return how to run a shell line on an agent's files, and whether that is confined.

        Raises RoomError if it has to be asked, and is denied.
        """
        agent = self.roster.find(name)
        given = agent.settings.env if agent else {}
        env = {
            **self.environment(),
            **self.ports.environment(name),
            **given,
            "PWD": str(folder),
            "TERM": "dumb",
        }
        if self.is_sandboxed(name):
            wanted, problem = self._sandbox(name), f"{name}'s sandbox is no longer set."
            if self.worktrees.linked.find(name):
                problem = "It comes from another room, and this one has no `sandbox:`."
            if wanted:
                launch, reason = await workers.PROGRAMS.run(
                    self._confined, name, wanted, line, folder, env, list(given)
                )
                if launch:
                    return launch, True
                problem = reason or problem
            why = f"This check runs code that {name} wrote, and cannot be confined. {problem}"
            say(f"{why}\n{_WAITING}\n")
            decision = await self._ask(name, line, folder, why)
            if decision.behavior != "allow":
                raise RoomError(f"The check did not run. {_refusal(decision)}")
            line = str((decision.input or {}).get("command", line))
        return Launch(["/bin/sh", "-c", line], env), False

    async def allow_git_programs(
        self, name: str, branch: str, programs: Sequence[str], say: Say
    ) -> None:
        """Ask before a merge runs hooks or filters on an agent's files. They are not confined."""
        why = f"The merge could run {some(programs)}, unconfined, with code that {name} wrote."
        say(f"{why}\n{_WAITING}\n")
        line = f"git merge {branch}"
        decision = await self._ask(name, line, self.paths.root, why, partial=why)
        if decision.behavior != "allow":
            raise RoomError(f"Nothing was merged. {_refusal(decision)}")

    async def _ask(
        self, name: str, line: str, folder: Path, why: str, partial: str = ""
    ) -> Decision:
        call = {"command": line, "description": why, "dangerouslyDisableSandbox": True}
        # An allow rule is about this room's own agents, so it lets no other room's code run.
        insist = why if self.worktrees.linked.find(name) else ""
        return await self.gate.ask(name, "Bash", call, str(folder), partial=partial, insist=insist)

    def _sandbox(self, name: str) -> SandboxSettings | None:
        agent = self.roster.find(name)
        if agent and agent.plain:
            return None
        return self.settings.value.sandbox_of(agent.settings if agent else None)

    def _confined(
        self,
        name: str,
        wanted: SandboxSettings,
        line: str,
        folder: Path,
        env: Mapping[str, str],
        given: Sequence[str],
    ) -> tuple[Launch | None, str | None]:
        limits = prepare_limits(wanted, self.paths, f"{name}.check", folder, env, given)
        common = ask(folder, "rev-parse", "--git-common-dir")
        if common:  # A check has no need to commit, and must not move the branch that it guards.
            repository = (folder / common).resolve()
            write = tuple(path for path in limits.write if not path.is_relative_to(repository))
            limits = replace(limits, write=write, read_only=(*limits.read_only, repository))
        return confined_command(line, limits, folder, env)


def _refusal(decision: Decision) -> str:
    if decision.behavior == "withdrawn":
        return f"Its request was withdrawn: {decision.message}."
    return decision.explanation()
