"""Drives a headless Chromium through the DevTools protocol, over pipes and with no network."""

import json
import os
import select
import shutil
import subprocess

from harness import HANG_SECONDS

CHROMIUM = shutil.which("chromium-headless-shell") or shutil.which("chromium")
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # it cannot have one as root, and it opens only our own files
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
NEXT_FRAMES = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


class Browser:
    """One tab. `events` holds what it has reported since a page was last opened."""

    def __init__(self, profile, width=1280, height=900):
        # The protocol's pipes are descriptors 3 and 4.
        script = 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null'
        command = ["sh", "-c", script, "sh", CHROMIUM, *FLAGS, f"--user-data-dir={profile}"]
        no_buses = {f"DBUS_{bus}_BUS_ADDRESS": "disabled:" for bus in ("SYSTEM", "SESSION")}
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={**os.environ, **no_buses}
        )
        self.unread, self.last_id, self.events, self.session = b"", 0, [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")
        self.resize(width, height)

    def close(self):
        self.session = {}
        self.send("Browser.close")
        self.process.communicate(timeout=HANG_SECONDS)

    def send(self, method, **params):
        self.last_id += 1
        message = {"id": self.last_id, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], HANG_SECONDS)[0], "it hangs"
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            assert more, "the browser has gone"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.send(method, **params)
        while (message := self.receive()).get("id") != self.last_id:
            pass
        assert "result" in message, message
        return message["result"]

    def reported(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def open(self, path):
        self.events = []
        self.url = path.resolve().as_uri()
        self.call("Page.navigate", url=self.url)
        while not self.reported("Page.loadEventFired"):
            self.receive()
        self.check()

    def check(self):
        """Lets it draw, and asserts that the page has logged nothing and asked for nothing."""
        self.value(NEXT_FRAMES)
        logs = "Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"
        assert self.reported(*logs) == []
        urls = {sent["request"]["url"] for sent in self.reported("Network.requestWillBeSent")}
        assert urls - {"data:,"} == {self.url}

    def value(self, expression):
        reply = self.call(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def each(self, selector, expression):
        """The expression's value for each element `e` that matches."""
        matches = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.value(f"{matches}.map((e) => {expression})")

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def rows(self, selector):
        return self.each(selector, "[...e.cells].map((cell) => cell.textContent)")

    def click(self, selector, text=""):
        """Clicks the first match that has the text."""
        has_text = f"(e) => e.textContent.includes({json.dumps(text)})"
        self.value(
            f"[...document.querySelectorAll({json.dumps(selector)})].find({has_text}).click()"
        )
        self.check()

    def mouse(self, kind, x, y, **details):
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, **details)
        self.check()
