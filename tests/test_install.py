# SPDX-License-Identifier: MIT
"""What `meson install` puts where, and the files that tie the service into a system.

tests/vm/run tries them under the real systemd, D-Bus and polkit.
"""

import re
from xml.etree import ElementTree

import dbus
import pytest

import radv
from bus import JOB, MANAGER, PATH, Client
from engine import sanitizer_preload
from helpers import run, sqttctl_json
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


def test_the_library_exports_its_header_and_nothing_else(prefix):
    [library] = prefix.rglob("libsqttd.so.0")
    exported = re.findall(r" [A-Z] (\w+)@@SQTTD_",
                          run("nm", "-D", "--defined-only", library).stdout)
    declared = re.findall(r"^\w.*\b(sqttd_\w+)\(", (prefix / "include/sqttd.h").read_text(), re.M)
    assert sorted(exported) == sorted(declared) and len(declared) > 5
    run("c++", "-fsyntax-only", "-Wall", "-Werror", "-pedantic", "-x", "c++",
        prefix / "include/sqttd.h")


@pytest.mark.parametrize("version, chip", [("22.3.6", "navi21"), ("25.0.7", "navi31")])
def test_a_vulkan_program_captures_its_frame_100(prefix, root, build, tmp_path, version, chip):
    # The flags of pkg-config cannot hold a path with spaces.
    (tmp_path / "usr").symlink_to(prefix)
    [description] = (tmp_path / "usr").glob("**/sqttd.pc")
    flags = run("pkg-config", f"--define-variable=prefix={tmp_path}/usr", "--cflags", "--libs",
                description, "vulkan").stdout.split()
    run("cc", "-D_GNU_SOURCE", "-o", tmp_path / "game", f"-I{build}/tests/radv",
        root / "tests/radv/vulkan_app.c", root / "tests/lib/frame_100.c", *flags,
        f"-Wl,--wrap=vkQueueSubmit,-rpath,{description.parent.parent}")
    with Simulator("--chip", chip, "--workloads", 0, "--grace-period", 15) as sim:
        sim.run(tmp_path / "game", "--frames", 130, cwd=tmp_path,
                env={**radv.environment(version), **sanitizer_preload(sim, build)})

    report = sqttctl_json("report", tmp_path / "frame.rgp")
    [frame] = [frame for frame in report["frames"] if frame["number"] == 100]
    events = [event for event in report["events"] if event["frame"] == frame["index"]]
    assert frame["whole"] and not frame["disturbed"] and len(report["frames"]) <= 4
    assert [event["kind"] for event in events] == ["dispatch", "dispatch", "draw"] * 3
    assert not any(event["disturbed"] or event["unfinished"] for event in events)
    assert any(span["name"] == "submit" and span["gpu_ns"] >= frame["gpu_ns"] * 0.9
               for span in report["spans"])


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
