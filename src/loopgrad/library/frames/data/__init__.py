"""How compiled code holds the objects of pandas, and how it has pandas work on them."""
