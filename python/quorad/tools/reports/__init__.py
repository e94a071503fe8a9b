"""What training found out about a data set: the evidence, advice and a page that shows both."""
