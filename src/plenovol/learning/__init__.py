"""Data sets, training and the papers' experiments: the only place that imports PyTorch."""
