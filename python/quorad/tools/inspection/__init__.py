"""What a recording, a data set or a model holds. Only the plots need more than a plain install."""
