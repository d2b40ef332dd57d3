"""What `./dev` runs. Standard library only, since it starts before anything is installed."""
