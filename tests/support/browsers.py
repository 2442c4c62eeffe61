# SPDX-License-Identifier: MIT
"""Chromium and Firefox without a network, behind the few WebDriver commands that the tests need.

Debian 12 has no geckodriver. Firefox takes the same commands itself, in its Marionette protocol.
"""

import base64
import contextlib
import json
import os
import signal
import socket
import subprocess

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from simulator import wait_for

WIDTH, HEIGHT = 1280, 800

FIREFOX_PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.manage-offline-status": False,
    "browser.shell.checkDefaultBrowser": False,
    "general.smoothScroll": False,
    "dom.ipc.processPrelaunch.enabled": False,
}


class Browser:
    """`COMMANDS` has each command's name for Selenium and for Marionette."""

    COMMANDS = {
        "go": ("get", "WebDriver:Navigate"),
        "reload": ("refresh", "WebDriver:Refresh"),
        "script": ("w3cExecuteScript", "WebDriver:ExecuteScript"),
        "act": ("actions", "WebDriver:PerformActions"),
        "resize": ("setWindowRect", "WebDriver:SetWindowRect"),
        "screenshot": ("screenshot", "WebDriver:TakeScreenshot"),
    }

    def __init__(self, send):
        self.send = send
        extra = self.script("return [outerWidth - innerWidth, outerHeight - innerHeight]")
        self.send("resize", width=WIDTH + extra[0], height=HEIGHT + extra[1])
        wait_for(lambda: self.script("return [innerWidth, innerHeight]") == [WIDTH, HEIGHT],
                 "the window's size")

    def script(self, source, *arguments):
        """A promise is waited for."""
        return self.send("script", script=source, args=list(arguments))

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.send("screenshot", full=False)))


@contextlib.contextmanager
def chromium(_):
    options = webdriver.ChromeOptions()
    for argument in ("--headless=new", "--no-sandbox", "--disable-dev-shm-usage", "--disable-gpu",
                     "--disable-smooth-scrolling", "--host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(argument)
    with webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options) as driver:
        driver.set_network_conditions(offline=True, latency=0, throughput=0)
        driver.set_script_timeout(120)
        yield Browser(lambda command, **parameters:
                      driver.execute(Browser.COMMANDS[command][0], parameters)["value"])


class Marionette:
    """Each message is its length, a colon and JSON."""

    def __init__(self, stream):
        self.stream = stream
        self.receive()

    def receive(self):
        length = b""
        while (digit := self.stream.read(1)) != b":":
            assert digit, "Firefox has closed the connection"
            length += digit
        return json.loads(self.stream.read(int(length)))

    def call(self, name, parameters):
        message = json.dumps([0, 0, name, parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, error
        return (result or {}).get("value")


@contextlib.contextmanager
def firefox(profile):
    (profile / "user.js").write_text("".join(
        f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
        for name, value in FIREFOX_PREFERENCES.items()))
    port = profile / "MarionetteActivePort"
    with open(profile / "log", "w") as log:
        process = subprocess.Popen(
            ["firefox-esr", "--headless", "--marionette", "--offline", "--no-remote", "--profile",
             profile], stdout=log, stderr=log, start_new_session=True,
            env={"PATH": os.environ["PATH"], "HOME": str(profile)})
    try:
        wait_for(lambda: port.exists() and port.read_text(), "Firefox", timeout=120)
        with socket.create_connection(("127.0.0.1", int(port.read_text()))) as connection:
            session = Marionette(connection.makefile("rwb"))
            session.call("WebDriver:NewSession", {"timeouts": {"script": 120_000}})
            yield Browser(lambda command, **parameters:
                          session.call(Browser.COMMANDS[command][1], parameters))
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
