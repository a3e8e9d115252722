"""Speed and accuracy beside the peers. `make benchmark` runs them all."""
