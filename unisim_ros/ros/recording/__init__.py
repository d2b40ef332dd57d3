"""The node's side of recording, replay and testing."""
