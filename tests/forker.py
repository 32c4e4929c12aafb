"""Runs commands in forks of one process that has loaded mailstencil, which saves each a second or two of start-up.

Each line of input is a JSON request. The answer is a line with the exit status.
"""

import gc
import json
import os
import sys

from mailstencil.models.categories import learner
from mailstencil.models.logic import Logic
from mailstencil.models.privacy.keys import Keys
from mailstencil.schemas import Settings
from mailstencil.schemas.mail import Mail
from mailstencil.streams.cli.main import mailstencil, main
from mailstencil.streams.demo import generate
from tests.support import MemoryStore


def load():
    for name in mailstencil.list_commands(None):
        mailstencil.get_command(None, name)
    logic = Logic(Settings(), Keys("of the forker alone"))
    logic.templates(MemoryStore()).process([logic.read(Mail(raw=one.raw, origin="", time=0)) for one in generate(60)])
    learner.load()
    gc.freeze()  # or each fork would search, and so copy, all that is loaded


def become(request):
    for number, path in enumerate((os.devnull, request["stdout"], request["stderr"])):
        os.dup2(os.open(path, os.O_WRONLY if number else os.O_RDONLY), number)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    sys.argv[1:] = request["args"]
    main()
    sys.exit()


if __name__ == "__main__":
    load()
    for line in sys.stdin:
        if not (child := os.fork()):
            become(json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
