"""`ecorl export`: a trained student and its curriculum, as files that need no ecorl-ma."""
