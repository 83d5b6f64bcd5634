"""The steps of the page. Each has a blueprint, with what it shows and its actions, and a template."""
