"""Web pages: tidy the tree, outline it, choose the main content, and write that out."""
