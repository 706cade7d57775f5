"""What the suites and studies share: inputs, peers, clocks and reports."""
