#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""embed.py OUT.c PAGE FILE...: compiles the page into the two strings that go around its data.

In PAGE, @NAME@ stands for the text of the FILE of that name.
"""

import re
import sys
from pathlib import Path

PLACEHOLDER = re.compile(r"@([\w.]+)@")


def c_array(name: str, text: str) -> str:
    return f"const unsigned char {name}[] = {{{','.join(map(str, text.encode()))},0}};\n"


def main(output: Path, page: Path, *files: Path) -> None:
    parts = {file.name: file.read_text("utf-8") for file in files}
    halves = [PLACEHOLDER.sub(lambda match: parts[match[1]], half)
              for half in page.read_text("utf-8").split("@DATA@")]
    output.write_text(c_array("page_head", halves[0]) + c_array("page_tail", halves[1]))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
