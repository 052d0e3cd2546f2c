"""Checks for the tests of the Python package."""


def raises(kind, text, action):
    """The exception that `action` raises, which must be a `kind` and mention `text`."""
    try:
        action()
    except kind as error:
        assert text in str(error), f"{text!r} is not in: {error}"
        return error
    raise AssertionError(f"no {kind.__name__} that mentions {text!r}")
