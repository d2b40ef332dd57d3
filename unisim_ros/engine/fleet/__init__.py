"""The driver `fleet`: robots that drive by one shared plan."""
