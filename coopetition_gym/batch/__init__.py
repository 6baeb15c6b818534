"""What every API shares: seeds, actions, normalisation, seating and the aids for learners."""
