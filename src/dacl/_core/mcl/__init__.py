"""Sub-libraries under meta-cases, as a multiple case library (MCL) has them."""
