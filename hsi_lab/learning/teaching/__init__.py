"""Teaching the finder on a lab's own pictures, and measuring how well a finder does on them."""
