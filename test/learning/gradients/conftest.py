from test.backends.devices import backend  # noqa: F401
