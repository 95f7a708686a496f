class InputError(ValueError):
    """A fault in what a user gave. Its text names the cause and the mend, and is shown as is."""
