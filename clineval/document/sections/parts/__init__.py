"""Tables, figures and sentences that are no section by themselves."""
