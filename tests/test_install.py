# SPDX-License-Identifier: MIT
"""What `meson install` puts where, and the files that tie the service into a system.

tests/vm/run tries them under the real systemd, D-Bus and polkit.
"""

import re
from xml.etree import ElementTree

import dbus
import pytest

from bus import JOB, MANAGER, PATH, Client
from helpers import run
from simulator import Simulator

pytestmark = pytest.mark.slow

SYSTEM = "contrib/system"


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    """The installed tree, away from the prefix that it was built for."""
    staging = tmp_path_factory.mktemp("a staging area")
    run("meson", "install", "-C", build, "--no-rebuild", "--destdir", staging)
    [program] = staging.rglob("bin/sqttctl")
    found = program.parent.parent
    assert [path for path in staging.rglob("*")
            if not path.is_dir() and found not in path.parents] == []
    return found


def test_the_installed_programs_capture(prefix, tmp_path):
    output = tmp_path / "x.rgp"
    run(prefix / "bin/sqttd-sim", "--", "sqttctl", "capture", "-o", output,
        env={"PATH": "/usr/bin:/bin"})
    run(prefix / "bin/sqttctl", "check", output)


def test_nothing_loads_vgem_before_a_capture_asks_for_it(prefix):
    assert not list(prefix.rglob("modules-load.d"))
    units = {path.name: path.read_text() for path in prefix.glob("lib/systemd/system/*")}
    assert re.findall(r"^Wants=(.*)", units["sqttd.service"], re.M) == \
        ["modprobe@drm.service sqttd-vgem.socket"]
    assert "\nListenStream=/run/sqttd-vgem.socket\n" in units["sqttd-vgem.socket"]
    assert "\nExecStart=modprobe vgem\n" in units["sqttd-vgem@.service"]


def test_every_man_page_is_installed(prefix, root):
    assert {path.name for path in prefix.glob("share/man/man?/*")} == \
        {path.stem for path in root.glob("docs/man/*.scd")}


def describe(element):
    """An element of introspection data, but for its order and its hints to code generators."""
    children = [child for child in element if not child.get("name").startswith("org.gtk.")]
    if element.tag == "interface":
        children.sort(key=lambda child: child.get("name"))
    return element.tag, element.attrib, [describe(child) for child in children]


def test_the_interface_file_is_what_the_daemon_serves(prefix, tmp_path):
    shipped = ElementTree.parse(prefix / "share/dbus-1/interfaces/org.sqttd.Tracer1.xml")
    with Simulator() as sim, Client(sim) as client:
        job = client.start(tmp_path / "x.rgp", delay="1min")
        for path, name in (PATH, MANAGER), (job, JOB):
            served = ElementTree.fromstring(
                client.call("Introspect", path=path, interface=dbus.INTROSPECTABLE_IFACE))
            query = f"interface[@name='{name}']"
            assert describe(shipped.find(query)) == describe(served.find(query))


def test_the_sample_configuration_has_the_manuals_settings(root, tmp_path):
    sample = (root / SYSTEM / "sqttd.conf").read_text()
    manual = (root / "docs/man/sqttd.conf.5.scd").read_text()
    assert re.findall(r"^#(\w+) = (\w+)$", sample, re.M) == \
        re.findall(r"\*(\w+)\* = (\w+)", manual)

    uncommented = tmp_path / "sqttd.conf"
    uncommented.write_text(re.sub(r"^#(?=\w)", "", sample, flags=re.M))
    run("sqttd", "--check-config", "--config", uncommented)
