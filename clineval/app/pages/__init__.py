"""The steps of the page, one module and one template each: what it shows, and what can be done on it."""
