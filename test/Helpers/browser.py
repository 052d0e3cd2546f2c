"""Drives headless Chromium through its DevTools protocol, over pipes."""

import json
import os
import subprocess
from pathlib import Path


class Browser:
    def __enter__(self):
        (theirs_in, self.commands), (replies, theirs_out) = os.pipe(), os.pipe()
        # Chromium reads descriptor 3 and writes descriptor 4.
        start = 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null'
        flags = (
            "headless no-sandbox remote-debugging-pipe disable-gpu disable-background-networking"
        )
        flags += " disable-component-update no-first-run window-size=1440,900 user-data-dir=profile"
        words = [f"--{flag}" for flag in flags.split()] + ["--host-resolver-rules=MAP * ~NOTFOUND"]
        self.process = subprocess.Popen(
            ["sh", "-c", start, "sh", *words],
            stdin=theirs_in,
            stdout=theirs_out,
            stderr=subprocess.DEVNULL,
            # It makes a socket there, whose path may have only 107 bytes.
            env=os.environ | {"TMPDIR": "/tmp"},
        )
        os.close(theirs_in)
        os.close(theirs_out)
        self.replies, self.pending, self.events, self.count = replies, b"", [], 0
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        return self

    def __exit__(self, *_):
        # It ends when the pipe does.
        os.close(self.commands)
        self.process.wait(60)

    def receive(self):
        while b"\0" not in self.pending:
            more = os.read(self.replies, 1 << 20)
            assert more, "the browser has ended"
            self.pending += more
        message, self.pending = self.pending.split(b"\0", 1)
        message = json.loads(message)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.count += 1
        message = {"id": self.count, "method": method, "params": params, **self.session}
        os.write(self.commands, json.dumps(message).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.count:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def open(self, path):
        self.events.clear()
        self.call("Page.navigate", url=Path(path).resolve().as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def evaluate(self, expression):
        """Its value, once the page has drawn what came before."""
        drawn = "new Promise((go) => requestAnimationFrame(() => requestAnimationFrame(go)))"
        expression = f"{drawn}.then(() => {expression})"
        outcome = self.call(
            "Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in outcome, outcome
        return outcome["result"].get("value")

    def click(self, selector):
        box = self.evaluate(
            f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()"
        )
        middle = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **middle)

    def press(self, key):
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key)

    def texts(self, selector):
        return self.evaluate(
            f"[...document.querySelectorAll({selector!r})].map((e) => e.textContent)"
        )
