"""Walk once, route to adapters, write."""
