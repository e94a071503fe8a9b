"""From long recordings to a labels.csv that lacks only its labels."""
