"""Makes the tree say what a browser would show."""
