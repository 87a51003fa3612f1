"""`python -c`, in a process that is forked from one which has imported the library already."""

import atexit
import multiprocessing
import os
import sys
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory

FORK_SERVER = multiprocessing.get_context("forkserver")
FORK_SERVER.set_forkserver_preload(["forecast.project"])
CLI_SCRIPT = "import sys, flows.cli; sys.exit(flows.cli.main(sys.argv[1:]))"


def run_forked(code, *arguments, timeout=600, **environment):
    with TemporaryDirectory() as directory:
        outputs = Path(directory, "stdout"), Path(directory, "stderr")
        argv = ["-c", *map(str, arguments)]
        process = FORK_SERVER.Process(
            target=_execute_script, args=(code, argv, os.environ | environment, outputs)
        )
        process.start()
        try:
            process.join(timeout)
            assert process.exitcode is not None, "timed out"
        finally:
            process.kill()
        return CompletedProcess(argv, process.exitcode, *map(Path.read_text, outputs))


def _execute_script(code, argv, environment, outputs):
    atexit._clear()  # the handlers so far are for the parent's files
    sys.argv = argv
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, file in enumerate(outputs, 1):
        os.dup2(os.open(file, os.O_WRONLY | os.O_CREAT), descriptor)
    try:
        exec(code, {})
    finally:
        atexit._run_exitfuncs()
