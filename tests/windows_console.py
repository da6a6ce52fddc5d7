"""Run a command in a Korean Windows console (code page 949), and act as the person in front of it."""

import ctypes
import json
import os
import re
import subprocess
import sys
import time
from ctypes import byref, wintypes

CTRL_C = "\x03"
_DEADLINE_SECONDS = 180
_COLUMNS, _ROWS = 200, 200


def in_console(command, *turns):
    """A turn is a text to wait for and the keys to press then. Gives the exit status, and what the screen shows."""
    order = json.dumps([list(map(str, command)), turns])
    hidden = subprocess.CREATE_NO_WINDOW
    person = subprocess.run([sys.executable, __file__], input=order.encode(), capture_output=True, creationflags=hidden)
    assert person.returncode == 0, person.stderr.decode(errors="replace")
    return json.loads(person.stdout)


class _KeyEvent(ctypes.Structure):
    _fields_ = (
        ("kind", wintypes.WORD),
        ("is_down", wintypes.BOOL),
        ("repeats", wintypes.WORD),
        ("key", wintypes.WORD),
        ("scan_code", wintypes.WORD),
        ("character", wintypes.WCHAR),
        ("control_keys", wintypes.DWORD),
    )


class _Console:
    def __init__(self):
        from msvcrt import get_osfhandle

        self.keyboard, self.screen = os.open("CONIN$", os.O_RDWR), os.open("CONOUT$", os.O_RDWR)
        self._keyboard, self._screen = (wintypes.HANDLE(get_osfhandle(each)) for each in (self.keyboard, self.screen))
        self._call("SetConsoleCP", 949)
        self._call("SetConsoleOutputCP", 949)
        self._call("SetConsoleScreenBufferSize", self._screen, _ROWS << 16 | _COLUMNS)
        self._call("SetConsoleCtrlHandler", None, False)  # whoever started the tests may have had Ctrl-C ignored

    def text(self):
        cells, count = ctypes.create_unicode_buffer(_COLUMNS * _ROWS), wintypes.DWORD()
        self._call("ReadConsoleOutputCharacterW", self._screen, cells, len(cells), 0, byref(count))
        # Wine shows the codes for colours, instead of obeying them.
        return " ".join(re.sub(r"\x1b\[[\d;?]*[A-Za-z]", "", cells[: count.value]).split())

    def press(self, keys):
        if keys == CTRL_C:
            self._call("SetConsoleCtrlHandler", None, True)  # it reaches this process too
            self._call("GenerateConsoleCtrlEvent", 0, 0)
            return
        for character in keys:
            event = _KeyEvent(kind=1, is_down=True, repeats=1, key=13 * (character == "\r"), character=character)
            self._call("WriteConsoleInputW", self._keyboard, byref(event), 1, byref(wintypes.DWORD()))

    def _call(self, name, *arguments):
        if not getattr(ctypes.windll.kernel32, name)(*arguments):
            raise ctypes.WinError()


def _act(command, turns):
    console, deadline = _Console(), time.monotonic() + _DEADLINE_SECONDS
    process = subprocess.Popen(command, stdin=console.keyboard, stdout=console.screen, stderr=console.screen)
    try:
        for awaited, keys in turns:
            while awaited not in console.text():
                assert process.poll() is None and time.monotonic() < deadline, ascii(console.text())
                time.sleep(0.2)
            console.press(keys)
        return process.wait(_DEADLINE_SECONDS), console.text()
    finally:
        process.kill()


if __name__ == "__main__":
    print(json.dumps(_act(*json.load(sys.stdin))))
