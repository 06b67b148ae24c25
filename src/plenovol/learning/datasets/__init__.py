"""Ground-truth light fields to learn from: `make.make_dataset` writes them, and `store.open_dataset` reads them."""
