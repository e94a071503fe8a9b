"""Linear discriminant analysis: with a ridge, as the paper has it, and as an estimator."""
