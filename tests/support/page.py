# SPDX-License-Identifier: MIT
"""The HTML page as its user sees it, with a pointer and a keyboard."""

import re

from selenium.webdriver import Keys

from simulator import wait_for

MODIFIERS = (Keys.CONTROL, Keys.SHIFT)


class Page:
    def __init__(self, browser, address):
        self.browser, self.script = browser, browser.script
        if "#" in address:
            # Or else the page that is open might only be told of another fragment.
            browser.send("go", url="about:blank")
        browser.send("go", url=address)
        self.settle()

    def settle(self):
        """Waits until the page is drawn, and asserts that it has not failed."""
        assert self.script("""
            const frame = () => new Promise(requestAnimationFrame);
            return frame().then(frame).then(() => document.getElementById("failure").textContent)
            """) == ""

    def reload(self):
        self.browser.send("reload")
        self.settle()

    def texts(self, selector):
        return self.script(
            "return [...document.querySelectorAll(arguments[0])].map(node => node.textContent)",
            selector)

    def text(self, selector):
        return self.texts(selector)[0]

    def get(self, selector, key):
        return self.script("return document.querySelector(arguments[0])[arguments[1]]",
                           selector, key)

    def box(self, selector, text=None):
        """Of the first such element, or the first with this text."""
        return self.script("""
            const [selector, text] = arguments;
            const {x, y, width, height} = [...document.querySelectorAll(selector)]
              .find(node => text == null || node.textContent === text).getBoundingClientRect();
            return {x, y, width, height}""", selector, text)

    def middle(self, selector, text=None):
        box = self.box(selector, text)
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def act(self, kind, *actions):
        self.browser.send("act", actions=[{"type": kind, "id": kind, "actions": list(actions)}])
        self.settle()

    @staticmethod
    def to(point):
        return {"type": "pointerMove", "x": round(point[0]), "y": round(point[1]), "duration": 0}

    def point_at(self, point):
        self.act("pointer", self.to(point))

    def drag(self, first, *others):
        self.act("pointer", self.to(first), {"type": "pointerDown", "button": 0},
                 *map(self.to, others), {"type": "pointerUp", "button": 0})

    def click_at(self, point):
        self.drag(point)

    def click(self, selector, text=None):
        self.click_at(self.middle(selector, text))

    def press(self, label, within=""):
        self.click(f"{within} :is(button, a)", label)

    def keys(self, *texts):
        """A modifier is held until the end."""
        keys, actions = "".join(texts), []
        for key in keys:
            actions.append({"type": "keyDown", "value": key})
            if key not in MODIFIERS:
                actions.append({"type": "keyUp", "value": key})
        self.act("key", *actions,
                 *({"type": "keyUp", "value": key} for key in keys if key in MODIFIERS))

    def type(self, selector, *texts):
        self.script("const input = document.querySelector(arguments[0]);"
                    "input.focus(); input.select()", selector)
        self.keys(Keys.BACKSPACE, *texts)

    def wheel(self, point, pixels):
        before = self.view()
        self.act("wheel", {"type": "scroll", "x": round(point[0]), "y": round(point[1]),
                           "deltaX": 0, "deltaY": pixels})
        wait_for(lambda: self.view() != before, "the zoom")
        self.settle()

    def copied(self, button):
        """What a button puts on the clipboard."""
        self.click(button)
        self.script("document.body.appendChild(document.createElement('textarea')).focus()")
        self.keys(Keys.CONTROL, "v")
        text = wait_for(lambda: self.get("textarea", "value"), "the paste")
        self.script("document.querySelector('textarea').remove()")
        self.settle()
        return text

    def rows(self, table="#table table"):
        """Those that the table holds now, by the columns' titles."""
        head, *rows = self.script("""
            return [...document.querySelector(arguments[0])?.rows ?? [{cells: []}]]
              .map(row => [...row.cells].map(cell => cell.textContent))""", table)
        return [dict(zip(head, row)) for row in rows]

    def column(self, title, table="#table table"):
        return [row[title] for row in self.rows(table)]

    def chosen(self, table="#table"):
        return dict(zip(self.texts(f"{table} th"), self.texts(f"{table} [aria-current] td")))

    def details(self):
        return dict(zip(self.texts("#details dt"), self.texts("#details dd")))

    def summary(self, title):
        """The rows of the small table that begins with this title."""
        return self.script("""
            const table = [...document.querySelectorAll("#details table")]
              .find(table => table.rows[0].cells[0].textContent === arguments[0]);
            return [...table?.rows ?? []].slice(1)
              .map(row => [...row.cells].map(cell => cell.textContent))""", title)

    def legend(self):
        return dict(zip(self.texts(".rows .name"), self.texts(".rows .value")))

    def tooltip(self):
        return None if self.get("#tooltip", "hidden") else self.text("#tooltip")

    def view(self):
        return self.text("#range")

    def stretch(self):
        return tuple(self.get(end, "value") for end in ("#from", "#to"))

    def mark(self, start, end):
        """As typing does, but at once."""
        self.script("""
            ["from", "to"].forEach((id, i) => document.getElementById(id).value = arguments[i]);
            document.getElementById("marks").requestSubmit()""", str(start), str(end))
        self.settle()

    def at(self, time, row):
        """The point of the timeline at a time, in the unit of its axis, and in the row that has
        this word in its label."""
        first, last = map(float, re.findall(r"[\d.]+", self.view().replace(",", ""))[:2])
        plot = self.box(".plot")
        return (plot["x"] + plot["width"] * (time - first) / (last - first),
                self.middle(".rows .heading span", row)[1])

    def colours(self, canvas=".plot"):
        """How many a canvas has."""
        return self.script("""
            const canvas = document.querySelector(arguments[0]), colours = new Set();
            const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
            new Uint32Array(data.buffer).forEach(colour => colours.add(colour));
            return colours.size""", canvas)
