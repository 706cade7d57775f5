"""Sub-libraries that form in a stream (DACL), and prediction under drift."""
