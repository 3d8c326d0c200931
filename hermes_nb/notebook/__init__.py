"""The notebook's doors: magics, completion and `df.ledger`."""
