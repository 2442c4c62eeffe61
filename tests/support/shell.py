# SPDX-License-Identifier: MIT
"""An interactive bash or zsh on a terminal, with the project's completions loaded."""

import os
import pty
import select
import subprocess

# In both, Ctrl-X Ctrl-A puts every completion on the line.
SHELLS = {
    "bash": (["bash", "--norc", "--noprofile", "-i"], r"""
        source /usr/share/bash-completion/bash_completion
        for file in "$COMPLETIONS"/*.bash; do source "$file"; done
        bind '"\C-x\C-a": insert-completions'
    """),
    "zsh": (["zsh", "-f", "-i"], r"""
        fpath=($COMPLETIONS $fpath)
        autoload -U compinit && compinit -u -D
        zle -C all-matches complete-word _generic
        zstyle ':completion:all-matches::::' completer _all_matches _complete
        zstyle ':completion:all-matches:*' insert true
        bindkey -e && bindkey '^X^A' all-matches
    """),
}
PROMPT = b"ready>"


class Shell:
    def __init__(self, name, completions, directory, env):
        command, setup = SHELLS[name]
        self._terminal, other_end = pty.openpty()
        self._words = directory / ".words"
        self._process = subprocess.Popen(
            command, stdin=other_end, stdout=other_end, stderr=other_end, cwd=directory,
            start_new_session=True,
            env={**env, "TERM": "dumb", "HOME": str(directory), "INPUTRC": os.devnull,
                 "COMPLETIONS": str(completions), "SETUP": setup})
        os.close(other_end)
        self._enter("""eval "$SETUP"; PS1='ready''>'""", PROMPT)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        os.close(self._terminal)

    def _enter(self, keys, *awaited):
        os.write(self._terminal, keys.encode() + b"\n")
        screen = b""
        for text in awaited:
            while text not in screen:
                assert select.select([self._terminal], [], [], 120)[0], screen
                screen += os.read(self._terminal, 4096)
            screen = screen.partition(text)[2]

    def _words_after(self, line, key):
        self._enter(f"{line}{key}\x01printf '%s\\n' \x05 >.words; echo do''ne", b"done", PROMPT)
        return self._words.read_text().splitlines()

    def tab(self, line):
        """The line's last word, as a command would get it after Tab was pressed at its end."""
        return self._words_after(line, "\t")[-1]

    def offers(self, line):
        """All that could complete the line's last word."""
        return {word.removesuffix("=")
                for word in self._words_after(line, "\x18\x01")[line.count(" "):]}
