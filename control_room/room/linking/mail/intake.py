"""Takes in a linked room's mail on one connection, and reports what becomes of it."""

from __future__ import annotations

from msgspec.structs import replace

from control_room.base.background import Wakeup
from control_room.base.errors import RoomError
from control_room.model import Message
from control_room.model.events import MessageChanged, TaskChanged
from control_room.model.links import Peer, qualify
from control_room.model.tasks import Task, TaskOrigin
from control_room.relay.directory import Undeliverable
from control_room.relay.draft import Draft
from control_room.relay.queues import QueueFull
from control_room.relay.relay import Relay
from control_room.room.linking.links import Links
from control_room.room.linking.mail import translate
from control_room.room.linking.mail.frames import Mail, Outstanding, Report, TaskReport
from control_room.room.linking.mail.task_access import TaskAccess
from control_room.store.connection import Rejected, StoreError
from control_room.store.store import Store


class Intake:
    """Stores what it is given, which must be one frame at a time. A repeat changes nothing."""

    def __init__(
        self, peer: Peer, links: Links, relay: Relay, store: Store, board: TaskAccess
    ) -> None:
        self._peer = peer
        self._links = links
        self._relay = relay
        self._open_messages = relay.open_messages
        self._store = store
        self._board = board
        self._wakeup = Wakeup()
        self._messages_due: dict[str, Message | None] = {}
        """The messages to report on, by their ids in the other room."""
        self._tasks_due: dict[str, str] = {}
        """The keys of the tasks to report on, each with the message that handed it over."""

    async def take_mail(self, mail: Mail, *, from_near: bool) -> None:
        """Store a message or its refusal. Raises StoreError if the disk fails.

        `from_near` says that it came over the sender's own link, which alone carries tasks.
        """
        peer, relay = self._peer, self._relay
        source, sender = f"link:{peer.id}:{mail.id}", qualify(mail.sender, peer.name)
        if await self._store.has_source(source):
            found = await self._latest(sender, mail.id)
            self._messages_due.setdefault(mail.id, found)  # A change during the query is newer.
            self._wakeup.wake()
            return
        unanswered = relay.awaits.unanswered(sender)
        draft = translate.draft_for(mail, peer, unanswered, from_near=from_near)
        try:
            if mail.task is not None and not from_near:
                raise RoomError(f"{peer.name} can send this room mail, but no task.")
            self._check(draft)
            if mail.task is None:
                await relay.send(draft, source)
            else:
                await self._board.take(TaskOrigin(peer.id, mail.task, mail.id), draft)
                self._tasks_due[mail.task] = mail.id
                self._wakeup.wake()
        except RoomError as error:
            if isinstance(error, StoreError) and not isinstance(error, Rejected):
                raise
            await relay.bounce(draft, Undeliverable(str(error)), source)

    async def take_outstanding(self, outstanding: Outstanding, *, from_near: bool) -> None:
        """Drop what the other room has withdrawn, and report on the tasks that it asks about."""
        wanted, why = set(outstanding.messages), f"withdrawn in {self._peer.name}"
        self._open_messages.gather(
            [
                replace(message, status="dropped", hold=None, reason=why)
                for message in self._open_messages.waiting()
                if (id := self._their_id(message)) and id not in wanted and not message.attempts
            ]
        )
        if from_near:
            await self._board.keep_only(self._peer.id, outstanding.tasks)
            self._tasks_due |= outstanding.tasks
            self._wakeup.wake()

    def follow(self, event: MessageChanged | TaskChanged) -> None:
        """Report soon on a message or a task that has changed, if it came from the other room."""
        task: Task | None
        if isinstance(event, TaskChanged):
            task = event.task
        elif id := self._their_id(event.message):
            self._messages_due[id] = event.message
            self._wakeup.wake()
            return
        else:
            task = self._board.numbered(event.message.meta.about_task or "")
        if task and task.origin and task.origin.room_id == self._peer.id:
            self._tasks_due[task.origin.key] = task.origin.handover
            self._wakeup.wake()

    async def keep_reporting(self) -> None:
        while True:
            await self._wakeup.wait()
            messages, self._messages_due = self._messages_due, {}
            tasks, self._tasks_due = self._tasks_due, {}
            frames = [frame for key, id in tasks.items() for frame in self._task_reports(key, id)]
            await self._open_messages.until_stored()
            for id, message in messages.items():
                if message and message.status == "dropped":  # A redirect leaves a later record.
                    message = await self._latest(message.sender, id)
                self._links.send(self._peer.name, translate.report_for(id, message))
            for frame in frames:
                self._links.send(self._peer.name, frame)

    def _check(self, draft: Draft) -> None:
        """Refuse a message that would pass for a local sender's, or that finds its queue full."""
        name, directory = self._peer.name, self._relay.directory
        if directory.team_of(draft.sender) is None:
            raise RoomError(
                f"{draft.sender} could be taken for a client here, or for a person in #{name}. "
                "Rename that, or the link."
            )
        to, limit = directory.find(draft.to) or draft.to, self._relay.settings.relay.queue_limit
        if sum(bool(self._their_id(m)) for m in self._open_messages.waiting(to)) >= limit:
            raise QueueFull([to], limit)

    def _their_id(self, message: Message) -> str | None:
        """Return a message's id in the other room, if that is where it came from."""
        origin = message.meta.origin
        return origin.id if origin and origin.room_id == self._peer.id else None

    async def _latest(self, sender: str, id: str) -> Message | None:
        stored = await self._store.message_from_link(sender, self._peer.id, id)
        return stored and (self._open_messages.get(stored.id) or stored)

    def _task_reports(self, key: str, handover: str) -> list[Report | TaskReport]:
        task = self._board.find(self._peer.id, key)
        if task is None or task.origin is None:
            return [translate.task_report(handover, None)]
        handover, message = task.origin.handover, self._open_messages.get(task.message or "")
        return [
            translate.handover_report(handover, task, message),
            translate.task_report(handover, task),
        ]
