"""Learning weights and k, from cases or judgements, and measuring how well a library predicts."""
