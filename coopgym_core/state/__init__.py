"""What a game consists of: its fields, the record that holds them, and the views that read it."""
