"""What the suites share: inputs, peers, the timing of a cell, and the report."""
