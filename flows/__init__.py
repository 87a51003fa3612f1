"""Entry points: the command line, the Prefect flows and the schedule."""

import os
import sys

from flows.log_handler import install_log_handler

try:
    import forecast  # noqa: F401
except ImportError as error:  # an unsupported platform gets one line, with no traceback
    sys.exit(str(error))

# Python subprocesses must not import from the working directory, where a file may shadow a module.
os.environ["PYTHONSAFEPATH"] = "1"

PREFECT_ENVIRONMENT_DEFAULTS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_LOGGING_LEVEL": "CRITICAL",
}
for name, value in PREFECT_ENVIRONMENT_DEFAULTS.items():  # Prefect reads these when it is imported
    os.environ.setdefault(name, value)

install_log_handler()
