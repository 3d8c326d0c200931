"""Which arm won, on what metric, by how much, and can you believe it?"""
