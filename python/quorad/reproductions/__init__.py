"""The papers' experiments, run on the product's own training, votes and fusion."""
