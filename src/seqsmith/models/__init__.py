"""Networks behind one small protocol, and the search that decodes them."""
