"""Training and stressing planners: gradients, environments and sweeps."""
