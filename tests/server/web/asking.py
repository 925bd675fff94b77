"""The test's end of `asker.py`."""

import json
import os
import sys
from pathlib import Path

from tests.support.site import until


class Asker:
    def __init__(self, site):
        self.settings = {"command": [sys.executable, str(Path(__file__).with_name("asker.py"))]}
        self._answers = site.project / "answers"
        self._answers.touch()
        os.mkfifo(site.project / "asks")
        self._pipe = os.open(site.project / "asks", os.O_RDWR)
        site.cleanup.callback(os.close, self._pipe)

    def ask(self, tool, **input):
        os.write(self._pipe, json.dumps([tool, input]).encode() + b"\n")
        return input

    def answers(self):
        return [json.loads(line) for line in self._answers.read_text().split("\n")[:-1]]

    def answer(self, input):
        return until(lambda: [answer for asked, answer in self.answers() if asked == input])[0]
