# SPDX-License-Identifier: MIT
"""Takes one file from a watch or an armed capture, and answers as `gdbus call` does for Capture.

    series.py OUTPUT StartWatch|Arm OPTIONS-AS-JSON
"""

import json
import sys

import dbus

from bus import JOB, NAME, Client


def take_file(client, output, method, options):
    if method == "Arm":
        job = client.call("Arm", "a{sv}", options)
        client.give(job, "Begin", output)
        client.call("End", "t", 0, path=job, interface=JOB)
    else:
        job = client.send(method, output, **options)
        client.job(job, "Save")
    client.connection.watch_name_owner(NAME, lambda owner: owner
                                       or client.finished.setdefault(job, {}))
    saved = client.next_saved(job)
    if saved and method == "Arm":
        client.job(job, "Stop")
    ending = client.result(job)
    return saved or ending


def main():
    output, method, options = sys.argv[1:]
    open(output, "w").close()
    with Client() as client:
        try:
            result = take_file(client, output, method, json.loads(options))
        except dbus.DBusException as error:
            client.dispatch()
            result = next(iter(client.saved.values()), None) or next(
                iter(client.finished.values()), {"error": error.get_dbus_name(),
                                                 "message": error.get_dbus_message()})
    if "verdict" not in result:
        name = result.get("error", "org.sqttd.Ended")
        sys.exit(f"GDBus.Error:{name}: {result.get('message', 'no file')}")
    print(f"'verdict': <'{result['verdict']}'>, 'bytes': <uint64 {result['bytes']}>")


if __name__ == "__main__":
    main()
