"""The page in the browser. It edits options, and shows what the other steps make of them."""
