"""What every API shares: seeds, actions, normalisation, seating and the wrappers that learners use."""
