"""Training, and the only place that imports PyTorch. Trained models run without it, through `plenovol.models`."""
