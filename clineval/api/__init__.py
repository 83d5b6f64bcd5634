"""What users call: `evaluate`, the `pipeline` behind it, the `Result` that it gives, and its folder."""
