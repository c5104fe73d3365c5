"""The explorer's page in a browser."""
import json
import shlex
import urllib.parse

from readers import Browser
from support import perfdata

PANEL = "#panels > :not([hidden])"
HEAD_HEIGHT, TRACK_HEIGHT = 54, 26


class Page(Browser):
    def visit(self, server, state=""):
        """With None it is the address that the program prints."""
        self.open(server.address + ("" if state is None else f"#{state}"))
        return self

    def text(self, selector):
        return self("innerText", selector)

    def texts(self, selector):
        return self("evaluate", f"[...document.querySelectorAll({selector!r})].map(e => e.textContent)")

    def state(self):
        self("waitForTimeout", 200)
        return urllib.parse.parse_qs(self("evaluate", "location.hash")[1:], keep_blank_values=True)

    def table(self, label, *columns):
        return [tuple(row[i] for i in columns) for row in self.cells(f"[aria-label='{label}'] tbody tr")]

    def functions(self):
        return {name: (own, total) for own, total, name in self.table("Functions", 0, 2, 4)}

    def in_track(self, across, place):
        box = self.box(".tracks canvas")
        return box["x"] + across * box["width"], box["y"] + HEAD_HEIGHT + (place + 0.5) * TRACK_HEIGHT

    def drag(self, start, end):
        self("mouse.move", *start)
        self("mouse.down")
        self("mouse.move", *end, {"steps": 4})
        self.do("mouse.up")

    def wheel(self, key, amount):
        self("keyboard.down", key)
        self.do("mouse.wheel", 0, amount)
        self("keyboard.up", key)

    def window(self):
        return [float(time) for time in self.state()["window"][0].split("-")]

    def highlighted(self):
        return self.texts(f"{PANEL} tr[aria-selected] td.name")

    def notices(self):
        return self("evaluate", "[...document.querySelectorAll('.notice')].filter(e => e.offsetHeight)"
                                ".map(e => e.textContent)")

    def commands(self):
        self.do("click", "#command")
        lines = self.texts("#commands code")
        self.press("Escape")
        return [shlex.split(line)[1:] for line in lines]


def share(part, whole):
    return f"{100 * part / whole:.2f}%" if part else ""


def reported(words):
    """What a copied command prints, as the page's list of functions has it."""
    rows = json.loads(perfdata(*words, "--format", "json").stdout)
    whole = sum(row["self_period"] for row in rows)
    return {row["function"]: (share(row["self_period"], whole), share(row["total_period"], whole)) for row in rows}
