"""PDFium in a process of its own, since a small file can make it work for hours, fill the memory or crash.

Invariants:
- A file that ends the process has no text, and the next file gets a new process.
- A process whose answer was not awaited is ended, so that no file gets another's text.
- The process starts with the first PDF, and ends with its parent, whose pipe it reads.
"""

import atexit
import json
import os
import signal
import subprocess
import sys
from contextlib import closing, suppress
from threading import Lock

from .environment import without_secrets

PAGES = 3
CHARACTERS = 8_000  # of a page
EMBEDDED, LARGEST_XML = 4, 1_000_000  # files, and bytes of each; Factur-X keeps its invoice in one
SECONDS = 2  # of CPU for one file; a bill takes milliseconds
MEMORY = 1 << 30  # bytes
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_children: dict[int, "subprocess.Popen[bytes]"] = {}  # by parent, so that a fork does not share its parent's pipes
_lock = Lock()


def text_of(file: bytes) -> str:
    """The text of a PDF's first pages, then that of each XML file that it embeds, after a NUL."""
    with _lock:
        child = _children.get(os.getpid())
        if child is None or child.poll() is not None:
            _stop()
            command = [sys.executable, "-I", "-c", _START, *sys.path]
            child = _children[os.getpid()] = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=without_secrets(os.environ)
            )
        assert child.stdin is not None
        assert child.stdout is not None
        try:
            child.stdin.write(b"%d\n" % len(file) + file)
            child.stdin.flush()
            return str(json.loads(child.stdout.readline()))
        except (OSError, ValueError):
            _stop()
            return ""
        except BaseException:  # such as Ctrl-C, which a caller may outlive
            _stop()
            raise


@atexit.register
def _stop() -> None:
    if child := _children.pop(os.getpid(), None):
        with suppress(OSError), child:
            child.kill()


def serve() -> None:
    """Answer each file on standard input with a line of JSON."""
    import resource

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    for limit, most in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_AS, MEMORY)):  # a core file would hold the mail
        with suppress(ValueError, OSError):  # the system has a lower limit, or none of this kind
            resource.setrlimit(limit, (most, most))
    while size := sys.stdin.buffer.readline():
        file = sys.stdin.buffer.read(int(size))
        signal.setitimer(signal.ITIMER_PROF, SECONDS)  # its signal ends the process, even amid PDFium's code
        print(json.dumps(_text(file)), flush=True)


def _text(file: bytes) -> str:
    import pypdfium2

    pages, embedded = [], []
    try:
        with closing(pypdfium2.PdfDocument(file)) as document:
            for number in range(min(len(document), PAGES)):
                text = document[number].get_textpage()
                pages.append(text.get_text_range(count=min(text.count_chars(), CHARACTERS)))
            for number in range(min(document.count_attachments(), EMBEDDED)):
                attachment = document.get_attachment(number)
                if attachment.get_name().lower().endswith(".xml") and len(data := attachment.get_data()) <= LARGEST_XML:
                    embedded.append(bytes(data).decode(errors="replace"))
    except pypdfium2.PdfiumError:
        pass  # locked or damaged; the pages so far still count
    return "\0".join(text.replace("\0", "") for text in ["\n".join(pages), *embedded])
