"""The methods that are compiled, by family. `data/table.py` says how one is added."""
