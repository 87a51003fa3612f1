import logging
from importlib import import_module


def test_messages_are_printed_once_as_plain_text(capsys):
    import_module("flows")
    text = "[bold]100%[/bold] :smile: %s " + "x" * 200
    logging.getLogger("forecast.anything").info("%s", text)
    logging.getLogger("forecast.anything").debug("hidden")
    assert capsys.readouterr() == ("", f"{text}\n")
