# SPDX-License-Identifier: MIT
"""Reading what `sqttctl report` and `sqttctl export` write."""

import csv
import io
import itertools
import json
import lzma
import re
import string

from helpers import sqttctl, sqttctl_json


def report(*arguments, **options):
    return sqttctl_json("report", *arguments, **options)


def pick(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


def words(*arguments, **options):
    """The text's lines, each with single spaces."""
    return [" ".join(line.split())
            for line in sqttctl("report", *arguments, **options).stdout.splitlines()]


def line_of(lines, start):
    line, = [line for line in lines if line.startswith(start)]
    return line


def exported(form, *arguments, **options):
    return sqttctl("export", f"--format={form}", "-o", "-", *arguments, **options).stdout


def csv_rows(*arguments, **options):
    return list(csv.DictReader(io.StringIO(exported("csv", *arguments, **options))))


def page_data(*arguments, **options):
    page = exported("html", *arguments, **options)
    return json.loads(re.search(r'id="data"[^>]*>(.*?)</script>', page, re.DOTALL)[1])


def page_column(column):
    """Undoes page_emit_column() for whole numbers."""
    digits = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"
    numbers = [sum(digits.index(digit) % 32 << 5 * place for place, digit in enumerate(word))
               for word in re.findall("[g-z0-9+/]*[A-Za-f]", column[0])]
    return list(itertools.accumulate(-(bits >> 1) if bits & 1 else bits >> 1 for bits in numbers))


def page_events(page):
    """By their numbers, the times and the known figures of the events that have bars."""
    work = zip(*(page_column(page["work"][key]) for key in ("number", "start", "duration")))
    times = {number: {"start": start, "duration": duration} for number, start, duration in work}
    events = {number: times[number] for number in page_column(page["eventBars"]["number"])}
    for figure in page["eventBars"]["figures"]:
        for event, value in zip(events.values(), page_column(figure["columns"][0])):
            event[figure["key"]] = (value - 1) / figure["divisor"] if value else None
    return events


def unpacked(path, directory):
    target = directory / path.stem
    target.write_bytes(lzma.decompress(path.read_bytes()))
    return target


def job_lines(process, pid, context, queued, run, done, ring="gfx_0.0.0"):
    """A kernel job as Linux 6.17 traces it, at so many nanoseconds."""
    fence = f"dev=0000:04:00.0, fence={context}:1, ring={ring}, job count:0, hw job count:0, " \
        f"client_id:{pid}"
    return (f"{process}-{pid} [000] 5.{queued:09}: drm_sched_job_queue: {fence}\n"
            f"kworker-9 [000] 5.{run:09}: drm_sched_job_run: {fence}\n"
            f"<idle>-0 [000] 5.{done:09}: drm_sched_job_done: fence={context}:1 signaled\n")


def assert_frames_as_logged(document, log, at_least):
    """The whole frames are a run of those in the sample workload's log."""
    logged = [(frame["events"], frame["passes"])
              for frame in map(json.loads, log.read_text().split("\n")[:-1])]
    found = [(frame["events"], [[each["width"], each["height"]] for each in document["passes"]
                                if each["frame"] == frame["index"] and each["kind"] == "draws"])
             for frame in document["frames"] if frame["whole"]]
    assert len(found) >= at_least
    assert any(logged[first:first + len(found)] == found for first in range(len(logged))), found
