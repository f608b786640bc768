"""What every method must do, as checks that users can run on their own."""
