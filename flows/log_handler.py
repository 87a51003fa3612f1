"""Write the library's log messages to standard error."""

import logging


class ConsoleHandler(logging.Handler):
    """Prints each message as plain text, above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        from forecast.runtime import console

        console.print(record.getMessage())


def install_log_handler() -> None:
    """Show messages from INFO upward. They do not propagate, so Prefect never receives them."""
    for name in ("forecast", "flows"):
        logger = logging.getLogger(name)
        logger.addHandler(ConsoleHandler())
        logger.setLevel(logging.INFO)
        logger.propagate = False
