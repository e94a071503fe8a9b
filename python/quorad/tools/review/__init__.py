"""`quorad review`: the operator's page for correcting decisions, training and deploying."""
