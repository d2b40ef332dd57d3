"""What this folder's inputs do: functions registered with `engine.changes.apply`."""
